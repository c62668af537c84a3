"""Choosing the stimuli on which models disagree, and simulating an experiment on them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, permutations

import numpy as np
from scipy.special import ndtr

from inductdb.store.arrays import Floats, Indices

SAMPLE_SIZES = (1, 2, 3, 5, 10, 20, 40, 80, 160)
EVERYONE = 10**9
EXPERIMENTS = 1000
MISFIT = 1.0
"""In standard deviations of the scores. It makes the true model correlate about .7 with people."""
SHORTLIST = 5_000


def most_telling(values: Floats, category: Indices, items: Indices, n: int, pairs: bool) -> Indices:
    """Pick candidates, with categories and directions of disagreement taking turns.

    `values` has a column of z-scores for each model, or for pairs, of their differences. No item
    is used much more often than it must be.
    """
    queues = []
    for place in np.unique(category):
        rows = np.flatnonzero(category == place)
        for first, second in permutations(values[rows].T, 2):
            gain = np.minimum(first, -second) if pairs else first - second
            queues.append(iter(rows[_largest(gain, max(SHORTLIST, 20 * n))].tolist()))
    distinct = np.count_nonzero(np.bincount(items[items >= 0]))
    limit = max(3, 2 * math.ceil(n * items.shape[1] / distinct))
    uses: Counter[int] = Counter()
    chosen: dict[int, None] = {}
    idle = 0
    for queue in cycle(queues):
        if len(chosen) == n or idle == len(queues):
            break
        free = (r for r in queue if r not in chosen and all(uses[i] < limit for i in items[r]))
        row = next(free, None)
        idle = idle + 1 if row is None else 0
        if row is not None:
            chosen[row] = None
            uses.update(set(items[row].tolist()) - {-1})
    return np.array(list(chosen), np.intp)


def _largest(gain: Floats, most: int) -> Indices:
    """The places of the largest positive gains, from the top down. Of equal ones, the first."""
    cut = np.partition(gain, -most)[-most] if len(gain) > most else 0
    places = np.flatnonzero((gain >= cut) & (gain > 0))
    return places[np.argsort(-gain[places], kind="stable")[:most]]


def recovery(
    values: Floats,
    noise: float,
    pairs: bool,
    random: np.random.Generator,
    sizes: Sequence[int] = SAMPLE_SIZES,
) -> Floats:
    """For each sample size, the share of experiments in which the true model fits best.

    `values` is indexed by experiment, stimulus and model. A stimulus's real strength is the true
    model's value plus misfit, and each participant adds noise of their own.
    """
    experiments, stimuli, models = values.shape
    truth = np.arange(experiments) % models
    real = values[np.arange(experiments), :, truth] + MISFIT * random.normal(
        size=(experiments, stimuli)
    )
    centred = values if pairs else values - values.mean(axis=1, keepdims=True)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    shares = []
    for people in sizes:
        if pairs:
            observed = random.binomial(people, ndtr(real / noise)) / people - 0.5
        else:
            observed = real + random.normal(0, noise / np.sqrt(people), real.shape)
        shares.append(
            np.mean(np.einsum("es,esm->em", observed, directions).argmax(axis=1) == truth)
        )
    return np.array(shares)
