"""The studies of a leaderboard. A study is a set, or a part of one that must not be pooled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from inductdb.store.analysis.contrasts import has_groups
from inductdb.store.analysis.cross_validation import large_enough
from inductdb.store.analysis.folds import Fold, Folds, Groups
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.splitting import folds_of
from inductdb.store.analysis.statistics import pearson
from inductdb.store.arrays import Floats, Indices
from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError, listing
from inductdb.store.language.names import several

MOSTLY, SAME_ANSWERS = 0.5, 0.97
WITH_HUMAN_DATA = """
SELECT id FROM store.set_versions v WHERE newest AND (answered OR EXISTS (
    SELECT FROM store.set_rows WHERE entry_id = v.id AND (rating IS NOT NULL OR votes IS NOT NULL)
))
"""


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    fold: Fold
    original: Study | None = None
    """The larger study that this one republishes a part of."""


@dataclass
class Board:
    """A model's scores are one vector here, with the rows of one set after those of another."""

    sets: Sequence[Results]
    spelling: Callable[[str], str]

    @cached_property
    def data(self) -> Folds:
        return folds_of(self.sets, (), self.spelling)

    @cached_property
    def places(self) -> dict[str, Indices]:
        """Where each set's rows are."""
        ends = np.cumsum([len(results.rows) for results in self.sets])
        names = (results.entry.name for results in self.sets)
        return dict(zip(names, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))

    @cached_property
    def studies(self) -> list[Study]:
        folds = [fold for fold in large_enough(self.data.folds) if not isinstance(fold, Groups)]
        folds = [fold for fold in folds if fold.deviations(np.zeros(len(self.data.keys)))[1].any()]
        names = pd.Series([": ".join(filter(None, [f.stimulus_set, f.group])) for f in folds])
        found: dict[int, Study] = {}
        means_alone = {results.entry.name: results.responses.empty for results in self.sets}
        order = [(-len(fold.human), means_alone[fold.stimulus_set]) for fold in folds]
        for n in sorted(range(len(folds)), key=lambda n: (order[n], names[n])):
            width = f" ({folds[n].arguments.shape[1]} options)" * names.duplicated(False)[n].item()
            originals = (s for s in found.values() if self._is_copy(folds[n], s.fold))
            found[n] = Study(names[n] + width, folds[n], next(originals, None))
        return [found[n] for n in range(len(folds))]

    def stored_scores(self, label: str) -> Floats:
        """NaN in a set that the model has not scored."""
        return np.concatenate(
            [pd.Series(r.scores_of(label), r.rows.index, float) for r in self.sets]
        )

    def is_entered(self, label: str, minor_too: bool) -> bool:
        """Whether a model has scored a set here, so that it is ranked without being named.

        Published sets bring dozens of their authors' predictions. Those for under half of the
        studies of induction are minor.
        """
        found = ((results.entry, results.scores_of(label)) for results in self.sets)
        scored = (entry for entry, scores in found if scores is not None and scores.notna().any())
        if minor_too or not label.startswith("imported:"):
            return any(scored)
        published = {entry.name: "citation" in entry.details for entry in scored}
        folds = [s.fold for s in self.studies if not (s.original or s.fold.of_similarity)]
        covered = sum(fold.stimulus_set in published for fold in folds)
        return not all(published.values()) or 2 * covered >= len(folds)

    def _is_copy(self, part: Fold, whole: Fold) -> bool:
        """Most of its stimuli are the other's, with much the same means. A replication's differ."""
        if type(part) is not type(whole) or part.stimulus_set == whole.stimulus_set:
            return False
        ours, theirs = (
            pd.Series(fold.human[:, 0]).groupby(self.data.keys[fold.arguments].sum(axis=1)).mean()
            for fold in (part, whole)
        )
        both = pd.concat([ours, theirs], axis="columns", join="inner").to_numpy()
        return len(both) > MOSTLY * len(ours) and pearson(both[:, 0], both[:, 1]) > SAME_ANSWERS


def has_evidence(results: Results) -> bool:
    return bool(results.rows["human"].notna().any() or has_groups(results))


def with_human_data(db: Database) -> list[Entry]:
    rated = set(db.column(WITH_HUMAN_DATA))
    return [entry for entry in find_sets(db, ()) if entry.id in rated]


def sets_with_evidence(db: Database, names: str | Sequence[str]) -> list[Results]:
    """The named sets, or else all with human data, and the published stimuli of effects."""
    found = [Results(db, entry) for entry in find_sets(db, names)]
    if len({results.entry.name for results in found}) < len(found):
        raise InputError("Name each set once.")
    if not several(names):
        rated = {entry.id for entry in with_human_data(db)}
        found = [r for r in found if r.entry.id in rated or "citation" in r.entry.details]
    usable = [r for r in found if has_evidence(r)]
    if several(names) and len(usable) < len(found):
        lacking = listing(r.entry.name for r in found if r not in usable)
        raise InputError(f"There are neither human data nor high and low groups in {lacking}.")
    return sorted(usable, key=lambda results: results.entry.name)
