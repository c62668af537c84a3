"""Adding responses to those that a set has, so that none is lost or counted twice."""

import numpy as np
import pandas as pd

from inductdb.store.arrays import Mask
from inductdb.store.db.bulk import copy_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.entities import exclusions
from inductdb.store.entities.removed import excluded_at_removal
from inductdb.store.entities.responses import RESPONSE_TYPES, stored_responses
from inductdb.store.entities.versions import carry_responses, same_rows
from inductdb.store.errors import InputError
from inductdb.store.importers.matching import Versions
from inductdb.store.importers.set_index import SetIndex

KEY = ["position", "participant", "repeat"]


def add_responses(
    db: Database, versions: Versions, index: SetIndex, given: pd.DataFrame, reattach: bool
) -> tuple[pd.DataFrame, list[bool]]:
    """Store what is new, in one version and the later ones that have the same rows.

    Returns the new responses, with whether each one's person `was_out`, and the new `excluded` of
    each stored one whose mark changed.
    """
    entry, later = index.entry, versions.after(index.entry)
    people = given["participant"].unique().tolist()
    excluded = exclusions.wholly(db, versions.entries, people, excluded=True)
    if later:  # An answer that went to a later version first is the same answer.
        with same_rows(db, entry, later):
            carry_responses(db, entry, people)
    new, marked = _compared(index, given, stored_responses(db, entry.id, people))
    new["was_out"] = new["participant"].isin(excluded)
    inherited = new["was_out"] | _excluded_before(db, versions, index, new, reattach)
    new["excluded"] = new["excluded"].fillna(inherited).astype(bool)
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
    out = {*new["participant"][new["excluded"]], *marked["participant"][marked["excluded"]]}
    back = set(marked["participant"][~marked["excluded"]]).intersection(excluded)
    exclusions.mark_people(db, entry, versions.entries, list(out), excluded=True)
    exclusions.mark_people(db, entry, versions.entries, list(back), excluded=False)
    return new, marked["excluded"].tolist()


def _excluded_before(
    db: Database, versions: Versions, index: SetIndex, new: pd.DataFrame, reattach: bool
) -> Mask:
    """Which answers replace excluded ones: of a row's old wording, or of a removed person."""
    before = excluded_at_removal(db, index.entry.name)
    if reattach:
        people = new["participant"].unique().tolist()
        before = before | exclusions.answers_marked(db, versions.entries, people, excluded=True)
    found = np.zeros(len(new), bool)
    for person, theirs in new[new["participant"].isin(list(before))].groupby("participant"):
        answers = theirs["repeat"].astype("str") + " " + index.ids[theirs["position"]]
        found[theirs.index] = True if before[person] is None else answers.isin(before[person])
    return found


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
