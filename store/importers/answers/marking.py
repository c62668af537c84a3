"""What an import's `excluded` marks mean, when its answers go to several versions of a set."""

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities import exclusions
from inductdb.store.entities.sessions import mark_sessions
from inductdb.store.importers.matching import Versions
from inductdb.store.importers.set_index import SetIndex

ANSWER = ["participant", "id", "repeat", "value"]


def without_disagreement(versions: Versions, given: pd.DataFrame) -> pd.DataFrame:
    """An answer that one file excludes is not let back by another, for another version."""
    marked = given.dropna(subset="excluded")
    if marked["entry"].nunique() < 2:
        return given
    marked = pd.concat(
        answers.assign(id=versions.indexes[entry_id].ids[answers["position"]])
        for entry_id, answers in marked.groupby("entry")
    )
    return given.assign(excluded=marked.groupby(ANSWER)["excluded"].transform("max"))


def inherited(index: SetIndex, new: pd.DataFrame, before: exclusions.ExcludedAnswers) -> pd.Series:
    """Which answers are an excluded person's, or replace an answer that was excluded."""
    found = new["participant"].isin(list(before))
    partly = {who: answers for who, answers in before.items() if answers is not None}
    for who, theirs in new[new["participant"].isin(list(partly))].groupby("participant"):
        answers = theirs["repeat"].astype("str") + " " + index.ids[theirs["position"]]
        found[theirs.index] = answers.isin(partly[who])
    return found


def mark_people(
    db: Database, versions: Versions, given: pd.DataFrame, people: set[int], excluded: bool
) -> int:
    """Give the mark to all answers of those who have only it, wherever their given answers went.

    Returns the number of people for whom that changed an answer.
    """
    whole = set(people)
    for entry_id, answers in given[given["participant"].isin(people)].groupby("entry"):
        entry, there = versions.indexes[entry_id].entry, answers["participant"].unique().tolist()
        whole -= set(there).difference(exclusions.wholly(db, [entry], there, excluded))
    mark_sessions(db, list(whole), excluded)
    return exclusions.mark_all(db, versions.entries, list(whole), excluded)
