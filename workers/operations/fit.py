"""Fitting a model's parameters, or a blend of models, to ratings and choices together."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from inductdb.store.analysis.cross_validation import (
    FEWEST_ROWS,
    apart_from,
    large_enough,
    within_study,
)
from inductdb.store.analysis.evaluation import notes_last
from inductdb.store.analysis.folds import Fold, Folds
from inductdb.store.analysis.levels import By, by_level
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.search import Search
from inductdb.store.analysis.splitting import folds_of
from inductdb.store.arrays import Floats
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.covariates import set_apart
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError, listing
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors
from inductdb.workers.modelling.blends import DECIMALS, Blend, spelling_of
from inductdb.workers.modelling.notebook import Models, specs_of
from inductdb.workers.modelling.specs import Built, build, kinds
from inductdb.workers.operations.fit_people import fit_each_person


class Whole(NamedTuple):
    """A fit to all of the data."""

    blend: Blend
    point: Floats
    values: dict[str, float]
    level: dict[str, str]


def fit(
    db: Database,
    sets: str | Sequence[str],
    models: Models,
    name: str | None = None,
    *,
    by: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Fit `models` to the human data of some `sets`, and store the result under `name`, if given.

    Each number that a spec leaves out is fitted, and so are the weights of several models. `by`
    names columns that split sets into data sets. Each is predicted by a fit to the others, less
    their rows that share an argument with it. If there are none, a fifth of its own arguments is
    left out at a time. A factor in `by` gets a fit for each level, stored as `NAME-LEVEL`.

    Returns those cross-validated figures, a row for each data set: `stimulus_set`, the group that
    was `left_out`, `n`, then `r` for ratings, `agreement` for choices or `t` for groups, and a
    column for each parameter. One that the data cannot determine keeps its default, and is NaN
    with a `note`.

    With `participant` in `by`, each model is fitted by itself to each person, and nothing is
    stored. A row is for a person and model, with each parameter's interval, and whether it is
    their `best` model.
    """
    machine, specs = Machine(), specs_of(models)
    everything = [Results(db, entry) for entry in find_sets(db, sets)]
    meant = [By.of(results, by) for results in everything]
    each_person = any(names.participant for names in meant)
    if name and each_person:
        raise InputError("A fit for each participant is not stored. Leave --name out.")
    if name in kinds():
        raise InputError(f"{name!r} is a kind of model. Choose another name.")
    levels = _levels(everything, meant)
    names = [_name(name, level) for level, _ in levels] if name else []
    if len(set(names)) < len(names):
        raise InputError(f"Two levels would be stored under one name, among {listing(names)}.")
    parts = [build(db, spec, machine) for spec in specs]
    tables, fits = [], []
    for level, results in levels:
        data = folds_of(results, meant[0].columns, spelling_of(parts), each_person)
        for part in parts:
            ensure_vectors(
                db, part.model.vectors_needed(partial(list, data.arguments.names)), machine
            )
        if each_person:
            table = fit_each_person(parts, specs, data)
        else:
            table, fitted = _cross_validated(
                Blend(parts, specs, data.arguments, data.choice), data, level
            )
            fits.append(fitted)
        for factor, value in reversed(level.items()):
            table.insert(1, set_apart(factor, list(table), mark="factor"), value)
        tables.append(table)
    _store(db, dict(zip(names, fits, strict=False)), parts, everything, meant[0].columns)
    return notes_last(pd.concat(tables, ignore_index=True))


def _levels(
    everything: list[Results], meant: list[By]
) -> list[tuple[dict[str, str], list[Results]]]:
    """Each combination of levels, with the sets as those who had it answered them."""
    found: dict[str, tuple[dict[str, str], list[Results]]] = {}
    for results, names in zip(everything, meant, strict=True):
        if len(names.factors) < max(len(other.factors) for other in meant):
            raise InputError(f"{results.entry.name} lacks a factor of --by that another set has.")
        for level, part in by_level(results, names.factors):
            level = dict(zip(meant[0].factors, level.values(), strict=True))
            found.setdefault(str(level).lower(), (level, []))[1].append(part)
    return list(found.values())


def _name(name: str, level: dict[str, str]) -> str:
    words = (re.sub(r"[^\w.-]+", "_", v) if pd.notna(v) else "unknown" for v in level.values())
    catalogue.check_name(name := "-".join([name, *words]))
    return name


def _cross_validated(
    blend: Blend, data: Folds, level: dict[str, str]
) -> tuple[pd.DataFrame, Whole]:
    """The table, and the fit to all of the data."""
    if not blend.parameters:
        raise InputError(
            "There is nothing to fit. Leave a number out of the spec, or add a model. "
            "In a model of your own, only a float is fitted: write 2.0 for 2."
        )
    if not (folds := large_enough([fold.where(blend.usable) for fold in data.folds])):
        raise InputError(f"No data set has {FEWEST_ROWS} rows that all the models can score.")
    search, figures, found = Search(blend.scores, blend.parameters), [], []
    with progress("Fitting", len(folds) + 1) as advance:
        whole = Whole(blend, *_best(search, blend, folds), level)
        advance(1)
        for fold in folds:
            if others := apart_from(data, folds, fold.arguments):
                point, values = _best(search, blend, others)
                scores, left_out = blend.scores(point), fold.group
            else:
                scores = within_study(
                    data, folds, fold, lambda some: blend.scores(_best(search, blend, some)[0])
                )
                values, left_out = whole.values, ", ".join(filter(None, [fold.group, "each fifth"]))
            heading = {"stimulus_set": fold.stimulus_set, "left_out": left_out}
            figures.append(heading | {"n": len(fold.human)} | fold.figures(scores))
            found.append(values | {"note": _undetermined(values)})
            advance(1)
    table = pd.concat([pd.DataFrame(figures), pd.DataFrame(found).astype({"note": "str"})], axis=1)
    return table, whole


def _store(
    db: Database, fits: dict[str, Whole], parts: list[Built], sets: list[Results], by: list[str]
) -> None:
    sources = [source for part in parts for source in part.record.sources]
    fitted_on = [mark for results in sets for mark in (results.entry.name, results.entry.digest)]
    with db.transaction():
        for name, (blend, point, values, level) in fits.items():
            weights, offset = blend.weights(point)
            specs = list(zip(blend.specs(point), weights.tolist(), strict=True))
            details = {"parts": specs, "offset": offset, "fitted on": fitted_on}
            known_level = {k: v if pd.notna(v) else None for k, v in level.items()}
            details |= {"free": blend.free_names(), "by": by, "level": known_level}
            if any(code := [part.model.own_code() for part in parts]):
                details["code"] = catalogue.digest_of(code)
            digest = catalogue.digest_of(details)
            entry, _ = catalogue.add(db, "fit", name, digest, details, sources=sources)
            known = ", ".join(f"{key}={v:g}" for key, v in values.items() if not np.isnan(v))
            fitted = "; ".join(filter(None, [known, _undetermined(values)]))
            log.info(
                "Stored %s, fitted on all: %s. Use it as --model %s.",
                entry.pinned_name,
                fitted,
                name,
            )


def _best(search: Search, blend: Blend, folds: list[Fold]) -> tuple[Floats, dict[str, float]]:
    """The best point, and its values by name, with NaN for those that the data leave open."""
    point, determined = search.best(folds)
    point = np.where(determined, point.round(DECIMALS).clip(*search.bounds.T), point)
    return point, blend.described(np.where(determined, point, np.nan))


def _undetermined(values: dict[str, float]) -> str | None:
    names = [name for name, value in values.items() if np.isnan(value)]
    return f"the data cannot determine {listing(names)}: left at the default" if names else None
