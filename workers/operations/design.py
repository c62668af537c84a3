"""Designing the experiment that best tells some models apart."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from inductdb.store import limits
from inductdb.store.analysis.power import (
    EVERYONE,
    EXPERIMENTS,
    SAMPLE_SIZES,
    most_telling,
    recovery,
)
from inductdb.store.arrays import Floats, Indices, rescaled
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, servers
from inductdb.store.entities.sets import Stimuli, add_set
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import Arguments
from inductdb.store.progress import log, progress
from inductdb.store.stimuli.generation import chosen_categories
from inductdb.store.stimuli.materials import Materials
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors
from inductdb.workers.modelling.grouping import chunks, distinct_rows
from inductdb.workers.modelling.notebook import Models
from inductdb.workers.modelling.specs import Built, build_all
from inductdb.workers.operations.score import score

ENOUGH = 0.9
MORE_ROWS, CLEAR_GAIN = 4, 0.05


@progress("Designing")
def design(
    db: Database,
    models: Models,
    name: str,
    *,
    n: int = 60,
    pairs: bool = False,
    candidates: int = 2_000_000,
    categories: str | Sequence[str] = (),
    taxonomy: str | None = None,
    noise: float = 2.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Store and score, as the set `name`, the `n` arguments on which some `models` disagree most.

    They are the best of so many random `candidates`, drawn with a `seed` from the default taxonomy
    or from `taxonomy`, in all its categories or in `categories`. With `pairs`, each row is a
    choice between two arguments. `noise` is one participant's, in standard deviations of the
    scores.

    Returns, for each number of `participants`, the share of simulated experiments that find the
    true model with the `designed` stimuli, and with `random` ones.
    """
    catalogue.check_name(name)
    machine, random = Machine(), np.random.default_rng(abs(seed))
    built = build_all(db, models, machine)
    _check_request(built, n, candidates, noise)
    source = Taxonomy.open(db, taxonomy)
    materials = Materials(db, source, None, chosen_categories(source, categories))

    items, category = _candidates(materials, candidates, random)
    values = np.column_stack([_scores(db, b, materials.names, items, machine) for b in built])
    scored = np.isfinite(values).all(axis=1)
    items, category, values = items[scored], category[scored], rescaled(values[scored], axis=0)
    if len(values) < n or not values.std(axis=0).all():
        raise InputError(
            f"The models give varied scores to too few arguments from {source.entry.name}."
        )
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    if pairs:  # Each candidate meets another from its category.
        other = np.lexsort((random.random(len(category)), category))
        items, values = np.hstack([items, items[other]]), values - values[other]
    chosen = most_telling(values, category, items, n, pairs)
    if len(chosen) < n:
        raise InputError(
            f"The models disagree on only {len(chosen):,} balanced rows. Ask for fewer."
        )

    recipe = {
        "models": [b.record.spec for b in built],
        "candidates": len(values),
        "seed": seed,
        "taxonomy": source.entry.pinned_name,
    }
    stimuli = _stimuli(materials, items[chosen], category[chosen])
    log.info("%s", add_set(db, name, stimuli, {"recipe": recipe}))
    score(db, name, models)
    table = _power(values, chosen, noise, pairs, random)

    def ceiling(rows: int) -> float:
        """How often the true model is found with no limit on participants."""
        best = chosen if rows == n else most_telling(values, category, items, rows, pairs)
        experiments = np.broadcast_to(values[best], (EXPERIMENTS, *values[best].shape))
        return float(recovery(experiments, noise, pairs, random, [EVERYONE])[0])

    log.info("%s", _advice(table, ceiling, n))
    return table


def _check_request(built: list[Built], n: int, candidates: int, noise: float) -> None:
    if len(built) < 2:
        raise InputError("Name at least two different models, each with --model.")
    sizes_fit = 3 <= n <= limits.DESIGNED_ROWS and n <= candidates <= limits.GENERATED_ROWS
    if not (sizes_fit and noise > 0):
        raise InputError(
            f"Ask for 3 to {limits.DESIGNED_ROWS:,} rows, from at most "
            f"{limits.GENERATED_ROWS:,} candidates, with noise above 0."
        )


def _stimuli(materials: Materials, items: Indices, category: Indices) -> Stimuli:
    """A row of `items` has three columns for each of its arguments."""
    arguments = Arguments.from_indices(materials.names, items.reshape(-1, 3))
    positions = np.repeat(np.arange(len(items)), items.shape[1] // 3)
    covariates = pd.DataFrame({"category": [materials.categories[c].name for c in category]})
    return Stimuli(pd.DataFrame(index=covariates.index), arguments, positions, covariates)


def _candidates(
    materials: Materials, count: int, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """Distinct rows of premise, second premise or -1, and conclusion, with their categories.

    The first premise is from the category. The others mostly are, and else from anywhere.
    """
    parts, size = [], math.ceil(count / len(materials.categories))
    everything = np.unique(np.concatenate([c.members for c in materials.categories]))
    for source in materials.categories:
        rows = random.choice(source.members, (size, 3))
        strangers = random.random((size, 3)) < [0, 0.4, 0.4]
        rows[strangers] = random.choice(everything, strangers.sum())
        rows[random.random(size) < 0.1, 1] = -1
        parts.append(rows)
    rows, category = np.vstack(parts), np.repeat(np.arange(len(parts)), size)
    a, b, c = rows.T
    same = distinct_rows(np.column_stack([np.minimum(a, b) + 1, np.maximum(a, b), c]))[1]
    keep = (a != b) & (a != c) & (b != c) & ~pd.Series(same).duplicated().to_numpy()
    keep &= materials.kinds.distinct(rows)
    return rows[keep], category[keep]


def _scores(
    db: Database, built: Built, names: list[str], items: Indices, machine: Machine
) -> Floats:
    if any(need.startswith(servers.OFFER) for need in built.needs.requires):
        raise InputError(
            f"{built.label} would make up to {len(items):,} requests to an endpoint. "
            "Design with models that run here."
        )
    used = np.unique(items[items >= 0])
    names, items = [names[i] for i in used], np.where(items < 0, -1, np.searchsorted(used, items))
    ensure_vectors(db, built.model.vectors_needed(lambda: names), machine)
    arguments, values = Arguments.from_indices(names, items), np.empty(len(items))
    with progress(f"Scoring candidates with {built.label}", len(items)) as advance:
        for part in chunks(len(items), 1, built.model.batch_size()):
            values[part] = built.model.predict(arguments.take(part)).values
            advance(len(values[part]))
    return values


def _power(
    values: Floats, chosen: Indices, noise: float, pairs: bool, random: np.random.Generator
) -> pd.DataFrame:
    sets = {
        "designed": np.tile(chosen, (EXPERIMENTS, 1)),
        "random": random.integers(len(values), size=(EXPERIMENTS, len(chosen))),
    }
    shares = {kind: recovery(values[rows], noise, pairs, random) for kind, rows in sets.items()}
    return pd.DataFrame({"participants": SAMPLE_SIZES} | shares)


def _advice(table: pd.DataFrame, ceiling: Callable[[int], float], n: int) -> str:
    """What it takes to find the true model. Participants cannot average a stimulus's misfit out."""
    goal = f"find the true model in {ENOUGH:.0%} of simulations"
    if len(enough := table["participants"][table["designed"] >= ENOUGH]):
        return f"Participants needed to {goal}: {enough.iloc[0]}."
    most = ceiling(n)
    if most >= ENOUGH and most - table["designed"].max() >= CLEAR_GAIN:
        return f"Participants needed to {goal}: more than {SAMPLE_SIZES[-1]}."
    stuck = f"Adding participants will not {goal}: with {n:,} rows it levels off near {most:.0%}."
    if (rows := min(MORE_ROWS * n, limits.DESIGNED_ROWS)) > n:
        if (better := ceiling(rows)) - most >= CLEAR_GAIN or better >= ENOUGH + CLEAR_GAIN:
            return f"{stuck} With --n {rows}, it levels off near {better:.0%}."
        stuck += f" With --n {rows} it is {better:.0%}, so more rows do not help either."
    return f"{stuck} These models are too alike on this taxonomy."
