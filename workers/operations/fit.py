"""Fitting a model's parameters, or a blend of models, to ratings and choices together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store.analysis.folds import Fold, folds_of
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.search import Search
from inductdb.store.arrays import Floats
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError, listing
from inductdb.store.language.names import several
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors
from inductdb.workers.modelling.blends import DECIMALS, Blend
from inductdb.workers.modelling.specs import build, kinds
from inductdb.workers.modelling.vector_model import VectorModel

FEWEST_ROWS = 5


def fit(
    db: Database,
    sets: str | Sequence[str],
    models: str | Sequence[str],
    name: str,
    *,
    by: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Fit `models` to the human data of some `sets`, and store the result under `name`.

    Each number that a spec leaves out is fitted, and so are the weights of several models. `by`
    names columns that split sets into data sets. Each is predicted by a fit to the others, less
    their rows that share an argument with it.

    Returns those cross-validated figures, a row for each data set: `stimulus_set`, the group that
    was `left_out`, `n`, then `r` for ratings, `agreement` for choices or `t` for groups, and a
    column for each parameter. One that the data cannot determine keeps its default, and is NaN
    with a `note`.
    """
    catalogue.check_name(name)
    if name in kinds():
        raise InputError(f"{name!r} is a kind of model. Choose another name.")
    machine, specs, entries = Machine(), several(models), find_sets(db, sets)
    parts = [build(db, spec, machine) for spec in specs]
    lexicons = [part.model.lexicon for part in parts if isinstance(part.model, VectorModel)]

    def canonical(name: str) -> str:
        """A name as the first model's space has it."""
        return (lexicons[0].vocabulary.get(name) if lexicons else None) or name

    data = folds_of([Results(db, entry) for entry in entries], by, canonical)
    for part in parts:
        ensure_vectors(db, part.model.vectors_needed(lambda: data.arguments.names), machine)
    blend = Blend(parts, specs, data.arguments, data.choice)
    if not blend.parameters:
        raise InputError("There is nothing to fit. Leave a number out of the spec, or add a model.")
    if not (folds := _large_enough([fold.where(blend.usable) for fold in data.folds])):
        raise InputError(f"No data set has {FEWEST_ROWS} rows that all the models can score.")
    search, figures, found = Search(blend.scores, blend.parameters), [], []
    with progress("Fitting", len(folds) + 1) as advance:
        for fold in folds:
            unseen = ~np.isin(data.keys, data.keys[fold.arguments])
            if not (others := _large_enough([other.where(unseen) for other in folds])):
                raise InputError(
                    "Cross-validation needs two data sets with different arguments. "
                    "Name more sets, or split one with --by COLUMN."
                )
            point, values = _best(search, blend, others)
            heading = {"stimulus_set": fold.stimulus_set, "left_out": fold.group}
            figures.append(heading | {"n": len(fold.human)} | fold.figures(blend.scores(point)))
            found.append(values | {"note": _undetermined(values)})
            advance(1)
        point, values = _best(search, blend, folds)
    weights, offset = blend.weights(point)
    details = {
        "parts": list(zip(blend.specs(point), weights.tolist(), strict=True)),
        "offset": offset,
        "fitted on": [mark for entry in entries for mark in (entry.name, entry.digest)],
    }
    sources = [source for part in parts for source in part.record.sources]
    with db.transaction():
        digest = catalogue.digest_of(details)
        entry, _ = catalogue.add(db, "fit", name, digest, details, sources=sources)
    known = ", ".join(f"{key}={value:g}" for key, value in values.items() if not np.isnan(value))
    fitted = "; ".join(filter(None, [known, _undetermined(values)]))
    log.info("Stored %s, fitted on all: %s. Use it as --model %s.", entry.pinned_name, fitted, name)
    return pd.concat([pd.DataFrame(figures), pd.DataFrame(found).astype({"note": "str"})], axis=1)


def _large_enough(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.human) >= FEWEST_ROWS]


def _best(search: Search, blend: Blend, folds: list[Fold]) -> tuple[Floats, dict[str, float]]:
    """The best point, and its values by name, with NaN for those that the data leave open."""
    point, determined = search.best(folds)
    point = np.where(determined, point.round(DECIMALS).clip(*search.bounds.T), point)
    return point, blend.described(np.where(determined, point, np.nan))


def _undetermined(values: dict[str, float]) -> str | None:
    names = [name for name, value in values.items() if np.isnan(value)]
    return f"the data cannot determine {listing(names)}: left at the default" if names else None
