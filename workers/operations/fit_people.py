"""Fitting each of some models to each participant, and saying which suits them best."""

import numpy as np
import pandas as pd

from inductdb.store.analysis.cross_validation import FEWEST_ROWS
from inductdb.store.analysis.folds import Fold, Folds
from inductdb.store.analysis.person_fits import Grid, PersonFit
from inductdb.store.analysis.ratings import best_of
from inductdb.store.analysis.search import Search
from inductdb.store.analysis.statistics import Figures
from inductdb.store.errors import InputError, listing
from inductdb.store.progress import log, progress
from inductdb.workers.modelling.blends import DECIMALS, Blend
from inductdb.workers.modelling.specs import Built

LEADING = "stimulus_set part participant model n r agreement log_likelihood best".split()


def fit_each_person(parts: list[Built], specs: list[str], data: Folds) -> pd.DataFrame:
    blends = {
        spec: Blend([part], [spec], data.arguments, data.choice)
        for part, spec in zip(parts, specs, strict=True)
    }
    usable = np.all([blend.usable for blend in blends.values()], axis=0)
    everyone = [fold.where(usable) for fold in data.folds if fold.participant]
    if not (people := [person for person in everyone if len(person.human) > FEWEST_ROWS]):
        fewest = min(specs, key=lambda spec: blends[spec].usable.sum())
        raise InputError(
            f"Nobody answered over {FEWEST_ROWS} rows that all the models can score. {fewest} "
            f"scores {blends[fewest].usable.sum():,} of the {len(usable):,} arguments."
        )
    people.sort(key=lambda person: (person.stimulus_set, person.participant))
    if few := len(everyone) - len(people):
        log.info("Left out: %d people with %d scored rows or fewer.", few, FEWEST_ROWS)
    fits: dict[str, list[PersonFit]] = {}
    with progress("Fitting", len(blends)) as advance:
        for spec, blend in blends.items():
            grid = Grid(Search(blend.scores, blend.parameters), data, people)
            fits[spec] = [grid.fit(person) for person in people]
            advance(1)
    found = []
    for person, *own in zip(people, *fits.values(), strict=True):
        merits = {spec: fit.figures["merit"] for spec, fit in zip(specs, own, strict=True)}
        for spec, fit in zip(specs, own, strict=True):
            found.append(_row(person, spec, blends[spec], fit) | {"best": spec == best_of(merits)})
    table = pd.DataFrame(found).drop(columns="merit").astype({"note": "str"})
    table = table[
        [
            *(name for name in LEADING if name in table),
            *table.columns.difference(LEADING, sort=False),
        ]
    ]
    return table if table["part"].any() else table.drop(columns="part")


def _row(person: Fold, spec: str, blend: Blend, fit: PersonFit) -> Figures:
    row: Figures = {"stimulus_set": person.stimulus_set, "part": person.group}
    row |= {"participant": person.participant, "model": spec, "n": len(person.human)} | fit.figures
    unknown = []
    for n, ((_, name), bounds) in enumerate(zip(blend.free, blend.parameters, strict=True)):
        ends = {name: fit.point[n], f"{name}_low": fit.low[n], f"{name}_high": fit.high[n]}
        row |= {column: round(value, DECIMALS) for column, value in ends.items()}
        if not (fit.low[n] > bounds.low or fit.high[n] < bounds.high):
            unknown.append(name)
    notes = [f"the data cannot determine {listing(unknown)}"] if unknown else []
    if not fit.figures["merit"] > 0:
        notes.append("no better than a guess")
    return row | {"note": "; ".join(notes) or None}
