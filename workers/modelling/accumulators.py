"""Choice among three, by leaky competing accumulators (Usher and McClelland's, as in ISC-CI)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from inductdb.store.arrays import Floats, Indices
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.scores import Scores

GAIN, RETENTION, INHIBITION, NOISE = 0.5, 0.94, 0.6, 0.2
STEPS, SETTLING, RUNS, SEED = 500, 100, 100, 0
CHOICES_AT_ONCE = 128


def choose(
    options: Arguments,
    choice: Indices,
    score: Callable[[Arguments], Scores],
    evidence: Callable[[Floats], Floats],
) -> Scores:
    """Each option forms a context with the target, and all three are scored in each context."""
    _, first, sizes = np.unique(choice, return_index=True, return_counts=True)
    rows = first[sizes == 3, None] + np.arange(3)
    targets = options.premises[rows, 0]
    rows = rows[((options.counts()[rows] == 1) & (targets == targets[:, :1])).all(axis=1)]
    # The seeded draws go by an option's place, so that must not be its place in the user's file.
    alphabetical = np.argsort(np.argsort(options.names))[options.conclusion[rows]]
    rows = np.take_along_axis(rows, alphabetical.argsort(axis=1, kind="stable"), axis=1)
    judged = options.take(np.tile(rows, 3).ravel())
    contexts = options.conclusion[np.repeat(rows, 3, axis=1).ravel()]
    inner = score(replace(judged, premises=np.column_stack([judged.premises[:, 0], contexts])))
    inner.refuse_rest("the formula has no finite value for this choice")

    scores = Scores.empty(len(options))
    inner.values[:] = evidence(inner.values)
    inner.refuse_rest("accumulators take this model's scores as probabilities, and one is negative")
    logits = np.nan_to_num(inner.values).reshape(-1, 3, 3)
    for start in range(0, len(rows), CHOICES_AT_ONCE):
        part = slice(start, start + CHOICES_AT_ONCE)
        scores.values[rows[part]] = compete(logits[part])
    for option in rows.T:
        scores.inherit_failures(inner, np.repeat(option, 9))
    return scores.refuse_rest("accumulators need three options that share one premise")


def compete(logits: Floats) -> Floats:
    """From logits by choice, context and option, the share of the time that each option leads.

    Every choice meets the same draws, so its result does not depend on its batch.
    """
    strength = np.exp(GAIN * (logits - logits.max(axis=2, keepdims=True)))
    strength /= strength.sum(axis=2, keepdims=True)
    rate = 1 - RETENTION
    # An option's input is its share less the others', which sum to 1 minus that share.
    drive = (rate * np.maximum(0, 2 * strength - 1)).transpose(2, 1, 0).astype(np.float32)
    random = np.random.default_rng(SEED)
    contexts = random.integers(3, size=(STEPS, RUNS))
    noise = rate * NOISE * random.standard_normal((STEPS, 3, RUNS, 1), np.float32)
    activity = np.zeros((3, RUNS, len(logits)), np.float32)
    leads = np.zeros(activity.shape, np.int16)
    for step in range(STEPS):
        total = activity.sum(axis=0)
        activity *= RETENTION + rate * INHIBITION
        activity -= rate * INHIBITION * total
        activity += drive.take(contexts[step], axis=1)
        activity += noise[step]
        np.maximum(activity, 0, out=activity)
        if step >= SETTLING:
            # While all three are at 0, none leads.
            leads += activity >= np.maximum(activity.max(axis=0), np.finfo(np.float32).tiny)
    counts = leads.sum(axis=1).T
    shares: Floats = counts / counts.sum(axis=1, keepdims=True)
    return shares
