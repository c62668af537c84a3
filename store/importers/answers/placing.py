"""Keeping an answer on the version of its set that was shown, when its file does not say."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.db.database import Database
from inductdb.store.entities.responses import stored_responses
from inductdb.store.importers.answers.merging import KEY
from inductdb.store.importers.matching import Match, Versions
from inductdb.store.importers.set_index import SetIndex

ANSWER = [*KEY, "value"]


def placed(
    db: Database, versions: Versions, matches: list[Match], given: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """Check answers that do not say what was shown. Returns all, and how many were moved.

    One that is stored already, under the same id but for another argument, stays where it is.
    """
    people = given["participant"].unique().tolist()

    @cache
    def keys_of(entry_id: int) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(stored_responses(db, entry_id, people)[ANSWER])

    def is_in(index: SetIndex, answers: pd.DataFrame) -> NDArray[np.bool_]:
        return np.asarray(pd.MultiIndex.from_frame(answers[ANSWER]).isin(keys_of(index.entry.id)))

    given, moved = given.copy(), 0
    for number, answers in given.groupby("file"):
        match = matches[number]
        if match.marked:
            continue
        for other in versions.indexes.values():
            there = match.index.changed_from(other)[answers["position"]]
            if not (there >= 0).any():
                continue
            found = is_in(other, answers.assign(position=there)) & ~is_in(match.index, answers)
            given.loc[answers.index[found], ["entry", "position"]] = np.column_stack(
                [np.full(found.sum(), other.entry.id), there[found]]
            )
            answers, moved = answers[~found], moved + int(found.sum())
        if any((match.index.changed_from(rival) >= 0).any() for rival in match.rivals):
            match.refuse_ambiguous(answers["position"].to_numpy()[~is_in(match.index, answers)])
    return given, moved
