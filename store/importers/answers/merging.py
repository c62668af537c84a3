"""Adding responses to those that a set has, so that none is lost or counted twice."""

import numpy as np
import pandas as pd

from inductdb.store.db.bulk import copy_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.entities import exclusions
from inductdb.store.entities.removed import ExcludedAnswers, excluded_at_removal
from inductdb.store.entities.responses import RESPONSE_TYPES, stored_responses
from inductdb.store.entities.sessions import mark_sessions
from inductdb.store.entities.versions import carry_responses, same_rows
from inductdb.store.errors import InputError
from inductdb.store.importers.matching import Versions
from inductdb.store.importers.set_index import SetIndex

KEY = ["position", "participant", "repeat"]


def add_responses(
    db: Database, versions: Versions, given: pd.DataFrame, reattach: bool
) -> tuple[pd.DataFrame, list[bool]]:
    """Store what is new. Nobody's exclusion depends on which version is stored first.

    Returns the new responses, with whether each one's person `was_out`, and the new `excluded` of
    each stored one whose mark changed.
    """
    if given.empty:
        return given.assign(was_out=False), []
    people = given["participant"].unique().tolist()
    were_out = exclusions.wholly(db, versions.entries, people, excluded=True)
    before = excluded_at_removal(db, versions.named.entry.name)
    if reattach:
        before |= exclusions.answers_marked(db, versions.entries, people, excluded=True)
    before |= dict.fromkeys(were_out)

    added = [
        _add_to_version(db, versions, versions.indexes[entry_id], answers, before, reattach)
        for entry_id, answers in given.groupby("entry")
    ]
    new, marked = (pd.concat(parts, ignore_index=True) for parts in zip(*added, strict=True))
    out = {*new["participant"][new["excluded"]], *marked["participant"][marked["excluded"]]}
    back = set(marked["participant"][~marked["excluded"]]).intersection(were_out)
    _mark_people(db, versions, given[given["participant"].isin(out)], excluded=True)
    _mark_people(db, versions, given[given["participant"].isin(back)], excluded=False)
    new["was_out"] = new["participant"].isin([who for who in before if before[who] is None])
    return new, marked["excluded"].tolist()


def _add_to_version(
    db: Database,
    versions: Versions,
    index: SetIndex,
    given: pd.DataFrame,
    before: ExcludedAnswers,
    reattach: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """And to the later ones that have the same rows. Returns as `_compared` does."""
    entry, later = index.entry, versions.after(index.entry)
    people = given["participant"].unique().tolist()
    if later:  # An answer that went to a later version first is the same answer.
        with same_rows(db, entry, later):
            carry_responses(db, entry, people)
    new, marked = _compared(index, given, stored_responses(db, entry.id, people))
    new["excluded"] = new["excluded"].fillna(_inherited(index, new, before)).astype(bool)
    new = new.sort_values(KEY)  # The index takes them fastest in its own order.
    columns = {name: new[name].to_numpy(kind) for name, kind in RESPONSE_TYPES.items()}
    entry_ids = {"entry_id": np.full(len(new), entry.id, np.int32)}
    copy_numbers(db, SET_RESPONSES, entry_ids | columns)
    for version in later:
        with same_rows(db, version, [entry]):
            carry_responses(db, version, people)

    spreading = pd.concat([marked, new[new["excluded"]]]) if reattach else marked
    exclusions.mark_answers(
        db, versions.entries, spreading.assign(id=index.ids[spreading["position"]])
    )
    return new, marked


def _inherited(index: SetIndex, new: pd.DataFrame, before: ExcludedAnswers) -> pd.Series:
    """Which answers are an excluded person's, or replace an answer that was excluded."""
    found = new["participant"].isin(list(before))
    partly = {who: answers for who, answers in before.items() if answers is not None}
    for who, theirs in new[new["participant"].isin(list(partly))].groupby("participant"):
        answers = theirs["repeat"].astype("str") + " " + index.ids[theirs["position"]]
        found[theirs.index] = answers.isin(partly[who])
    return found


def _mark_people(db: Database, versions: Versions, given: pd.DataFrame, excluded: bool) -> None:
    """Whoever has this mark all through the versions of their given answers gets it in the rest."""
    mixed: set[int] = set()
    for entry_id, column in given.groupby("entry")["participant"]:
        entry, people = versions.indexes[entry_id].entry, column.unique().tolist()
        mixed |= set(people).difference(exclusions.wholly(db, [entry], people, excluded))
    people = [who for who in given["participant"].unique().tolist() if who not in mixed]
    exclusions.mark_all(db, versions.entries, people, excluded)
    mark_sessions(db, people, excluded)


def _compared(
    index: SetIndex, given: pd.DataFrame, stored: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The given responses that are new, and the stored ones that get another `excluded`."""
    # Only people who are stored already, or are in two files, can have an answer twice.
    files = given.groupby("participant")["file"].agg(["min", "max"])
    seen = files.index[(files["min"] < files["max"]) | files.index.isin(stored["participant"])]
    again = given["participant"].isin(seen)
    stored = stored.rename(columns={"excluded": "was"}).assign(file=-1)
    both = pd.concat([stored, given[again]], ignore_index=True)
    repeats = both.groupby(KEY, sort=False)
    clash = both["value"] != repeats["value"].transform("first")
    if clash.any():
        row = both[clash].iloc[0]
        raise InputError(
            f"{row['source']}: participant {row['typed']!r} already has another answer to "
            f"{index.ids[row['position']]!r}. If this is another person or session, import each "
            "file, the stored ones too, with a --factor that tells them apart. If one id was "
            "taken for one person and is several, add --relabel. If they answered "
            "twice, put both rows in one file. To correct an answer, first run "
            "`inductdb remove participant --allow-return`."
        )
    # An answer without a mark leaves the stored one. Of files that disagree, any excludes.
    firsts = both.assign(excluded=repeats["excluded"].transform("max"))[repeats.cumcount() == 0]
    unstored = firsts[firsts["file"] >= 0].drop(columns="was")
    kept = [*RESPONSE_TYPES, "entry"]
    new = pd.concat([given[kept][~again], unstored[kept]], ignore_index=True)
    old = firsts[(firsts["file"] < 0) & firsts["excluded"].notna()]
    old = old.astype({"excluded": bool, "was": bool})
    return new, old[old["excluded"] != old["was"]]
