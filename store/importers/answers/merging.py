"""Adding responses to those that a set has, so that none is lost or counted twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inductdb.store.db.bulk import copy_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.entities import exclusions
from inductdb.store.entities.removed import excluded_so_far
from inductdb.store.entities.responses import RESPONSE_TYPES, stored_responses
from inductdb.store.entities.versions import carry_responses, same_rows
from inductdb.store.errors import InputError
from inductdb.store.importers.answers import marking
from inductdb.store.importers.matching import Versions
from inductdb.store.importers.set_index import SetIndex

KEY = ["position", "participant", "repeat"]


@dataclass(frozen=True)
class Added:
    new: pd.DataFrame
    """The responses that were not stored before."""
    marks: list[bool]
    """The new `excluded` of each stored response whose mark changed."""
    excluded_people: list[int]
    """Those who were excluded as a whole before the import."""
    out_elsewhere: int = 0
    """How many people's answers to the rows of other versions were excluded too."""
    back_elsewhere: int = 0
    """And how many people's count again."""


def add_responses(db: Database, versions: Versions, given: pd.DataFrame, reattach: bool) -> Added:
    """Store what is new. Nobody's exclusion depends on which version is stored first."""
    if given.empty:
        return Added(given, [], [])
    given = marking.without_disagreement(versions, given)
    people = given["participant"].unique().tolist()
    before = excluded_so_far(db, versions.entries, people, with_stored=reattach)
    excluded_people = [who for who, answers in before.items() if answers is None]
    parts = [
        _add_to_version(db, versions, versions.indexes[entry_id], answers, before, reattach)
        for entry_id, answers in given.groupby("entry")
    ]
    new, marked = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))

    out = {*new["participant"][new["excluded"]], *marked["participant"][marked["excluded"]]}
    out &= set(given["participant"][given["excluded"].fillna(False)])  # Not by inheriting a mark.
    back = set(marked["participant"][~marked["excluded"]]).intersection(excluded_people)
    return Added(
        new,
        marked["excluded"].tolist(),
        excluded_people,
        out_elsewhere=marking.mark_people(db, versions, given, out, excluded=True),
        back_elsewhere=marking.mark_people(db, versions, given, back, excluded=False),
    )


def _add_to_version(
    db: Database,
    versions: Versions,
    index: SetIndex,
    given: pd.DataFrame,
    before: exclusions.ExcludedAnswers,
    reattach: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Store answers in one version, and in the later ones that have the same rows.

    Returns those that are new, and the stored ones that got another `excluded`.
    """
    entry, later = index.entry, versions.after(index.entry)
    people = given["participant"].unique().tolist()
    if later:  # An answer that went to a later version first is the same answer.
        with same_rows(db, entry, later):
            carry_responses(db, entry, people)
    new, marked = _compared(index, given, stored_responses(db, entry.id, people))
    inherited = marking.inherited(index, new, before)
    new["excluded"] = new["excluded"].fillna(inherited).astype(bool)
    spreading = pd.concat([marked, new[new["excluded"] | inherited]]) if reattach else marked
    new = new.sort_values(KEY)  # The index takes them fastest in its own order.
    columns = {name: new[name].to_numpy(kind) for name, kind in RESPONSE_TYPES.items()}
    entry_ids = {"entry_id": np.full(len(new), entry.id, np.int32)}
    copy_numbers(db, SET_RESPONSES, entry_ids | columns)
    for version in later:
        with same_rows(db, version, [entry]):
            carry_responses(db, version, people)
    exclusions.mark_answers(
        db, versions.entries, spreading.assign(id=index.ids[spreading["position"]])
    )
    return new, marked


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
