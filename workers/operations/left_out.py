"""A fitted model's scores for a leaderboard: each study's from a fit that never saw it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from inductdb.store.analysis.board import MOSTLY, Board, has_evidence
from inductdb.store.analysis.contrasts import has_groups
from inductdb.store.analysis.cross_validation import apart_from, large_enough, within_study
from inductdb.store.analysis.folds import Fold, Folds, Preferences
from inductdb.store.analysis.levels import by_level
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.search import Search
from inductdb.store.analysis.splitting import argument_keys, folds_of
from inductdb.store.analysis.standings import Entrant
from inductdb.store.arrays import Floats, Indices, Mask
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.codec import decode, encode
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import Arguments
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors
from inductdb.workers.modelling.blends import Blend, spelling_of
from inductdb.workers.modelling.model import Training
from inductdb.workers.modelling.specs import Built, build

FITTED_AGAIN, IN_FIFTHS = "fitted without this study", "fitted with each fifth of it left out"
INNER = ", apart from the fit inside it"
UNTESTED = "it was fitted on this study, and cannot be fitted without it"


class Refit:
    """A model, ready to be fitted to any part of the data that it was trained on.

    Its `data` have the training's arguments, and from `start` on, the `others`. Of those it
    scores only the `wanted`, so that a language model is asked nothing new.
    """

    def __init__(
        self,
        sets: list[Results],
        training: Training,
        label: str,
        others: Folds,
        wanted: Mask,
        machine: Machine,
    ) -> None:
        db, specs = sets[0].db, training.specs or [label]
        parts = [build(db, spec, machine) for spec in specs]
        taught = folds_of(sets, [n for n in training.by if any(r.has_column(n) for r in sets)], str)
        self.holds_a_fit = any(part.record.kind == "fitted" for part in parts)
        self.start = len(taught.keys)
        arguments = Arguments.joined([taught.arguments, others.arguments])
        choice = np.append(
            taught.choice, np.where(others.choice < 0, -1, self.start + others.choice)
        )
        self.scored = np.append(np.ones(self.start, bool), wanted)
        asked = arguments.take(np.where(self.scored, np.arange(len(arguments)), 0))
        asked = decode(encode(asked))  # Without the names that are no longer used.
        for part in parts:
            ensure_vectors(db, part.model.vectors_needed(partial(list, asked.names)), machine)
        self.blend = Blend(parts, specs, asked, np.where(self.scored, choice, -1), afresh=True)
        self.scored &= self.blend.usable
        self.search = Search(self.blend.scores, self.blend.parameters)
        folds = [
            replace(f, by_correlation=True) if isinstance(f, Preferences) else f
            for f in taught.folds
        ]
        folds = large_enough([fold.where(self.blend.usable) for fold in folds])
        self.data = Folds(folds, arguments, choice, argument_keys(arguments, spelling_of(parts)))

    def scores(self, folds: list[Fold]) -> Floats:
        return self.blend.scores(self.search.optimum(folds))

    def has_seen(self, places: Indices) -> bool:
        keys = self.data.keys
        return bool(np.isin(keys[self.start + places], keys[: self.start]).any())

    def without(self, places: Indices, own: Fold | None) -> tuple[Floats, str]:
        """The scores of some of the others from a fit without them, and how that was done."""
        data, rows = self.data, self.start + places
        scores, note = np.full(len(data.keys), np.nan), UNTESTED
        studies = [fold for fold in data.folds if not _is_same_study(data, fold, rows)]
        if rest := apart_from(data, studies, rows):
            scores, note = self.scores(rest), FITTED_AGAIN
        elif own:
            with suppress(InputError):
                moved = replace(own, arguments=self.start + own.arguments).where(self.scored)
                scores, note = within_study(data, data.folds, moved, self.scores), IN_FIFTHS
        return np.where(self.scored, scores, np.nan)[rows], note


def leave_out(
    db: Database, board: Board, entrant: Entrant, built: Built, training: Training, machine: Machine
) -> None:
    """Replace the entrant's scores in each study that shares an argument with its training."""
    sets = list(_taught(db, training))
    present = {mark for results in sets for mark in (results.entry.name, results.entry.digest)}
    entrant.chosen_on |= set(built.record.fitted_on) - present  # It may be here by another name.
    if not sets:
        return
    refit = Refit(sets, training, entrant.label, board.data, np.isfinite(entrant.scores), machine)
    units = [unit for unit in _units(board) if refit.blend.parameters and refit.has_seen(unit[1])]
    with progress(f"Fitting {entrant.label} without each study", len(units)) as advance:
        for names, places, own in units:
            entrant.scores[places], note = refit.without(places, own)
            entrant.notes |= dict.fromkeys(names, note + INNER * refit.holds_a_fit)
            advance(1)


def _taught(db: Database, training: Training) -> Iterator[Results]:
    """The sets that it was fitted on, as far as this store has them."""
    for name in training.sets:
        if not (entry := catalogue.lookup(db, "set", name)):
            continue
        results = Results(db, entry)
        if not has_evidence(results):
            continue
        factors = [results.factor(factor) or factor for factor in training.level]
        for level, part in by_level(results, factors):
            if [v if pd.notna(v) else None for v in level.values()] == [*training.level.values()]:
                yield part


def _units(board: Board) -> Iterator[tuple[list[str], Indices, Fold | None]]:
    """What is left out at once: its studies' names, its places, and its data if it is one study.

    A set of effects goes whole, so that no effect is shown thanks to its neighbours.
    """
    for results in board.sets:
        studies = [s for s in board.studies if s.fold.stimulus_set == results.entry.name]
        if has_groups(results):
            alone = studies[0].fold if len(studies) == 1 else None
            yield [study.name for study in studies], board.places[results.entry.name], alone
        else:
            yield from (([s.name], s.fold.arguments.ravel(), s.fold) for s in studies)


def _is_same_study(data: Folds, fold: Fold, rows: Indices) -> bool:
    """Most of either's arguments are the other's, as when a paper republishes a part."""
    ours, theirs = np.unique(data.keys[rows]), np.unique(data.keys[fold.arguments])
    return len(np.intersect1d(ours, theirs, True)) > MOSTLY * min(len(ours), len(theirs))
