"""Comparing who finished a study with what Prolific believes."""

import pandas as pd
from sqlalchemy import select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import STUDIES
from inductdb.store.entities.participants import shown
from inductdb.store.entities.removed import barred
from inductdb.store.entities.sessions import pseudonyms
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.studies.running import owned_study
from inductdb.store.studies.status import study_sessions

CLAIMED = ["awaiting review", "approved"]
COLUMNS = "id prolific participant arm status answers trials flags excluded pay note".split()


def reconcile(db: Database, name: str, source: Source, *, sheet: str | None = None) -> pd.DataFrame:
    """Compare the study `name` with Prolific's export, which is `source`, or its `sheet`.

    Returns a row for each person in either: their `id` and status on `prolific`, their session as
    in `study_sessions`, whether to `pay`, and a `note` where the two disagree. `pay` is true for
    all who finished, whether or not they are flagged or excluded. Nothing is stored.
    """
    entry = owned_study(db, name)
    study = entry.name
    table = read_table(source, "participantid|prolificp?id", sheet)
    fix = "Use the file of demographic data that Prolific exports."
    column = table.require("participant id", "prolific pid", "prolific id", fix=fix)
    table.refuse(table.is_missing(column), column, "the participant is missing")
    code_column = table.find("completion code", "entered code")
    theirs = pd.DataFrame(
        {
            "id": table.text(column),
            "prolific": table.text(table.find("status"))
            .str.lower()
            .str.replace("[_-]", " ", regex=True),
            "code": table.text(code_column).str.lower(),
        }
    )
    theirs["participant"] = list(map(shown, pseudonyms(db, study, theirs["id"])))
    sessions = study_sessions(db, study)
    people = pd.concat(
        [
            theirs.merge(sessions, how="left"),
            sessions[~sessions["participant"].isin(theirs["participant"])],
        ],
        ignore_index=True,
    )
    gone = [
        shown(who)
        for pinned in entry.details["sets"]
        for who in barred(db, pinned.partition("@")[0])
    ]
    removed = people["status"].isna() & people["participant"].isin(gone)
    people["participant"] = people["participant"].where(people["status"].notna())
    people["status"] = people["status"].fillna("never started").mask(removed, "removed")
    finished, claimed = people["status"] == "finished", people["prolific"].isin(CLAIMED)
    code = db.value(select(STUDIES.c.ending).filter_by(name=study))["code"].lower()
    other_code = (people["code"] != code) & (code_column is not None)
    notes = [
        (people["id"].isna(), "not in Prolific's file"),
        (removed, "their data was removed, so go by Prolific"),
        (people["id"].str.lower().duplicated(), "listed again: pay once"),
        (finished & ~claimed & (people["prolific"] != ""), "finished, though Prolific says not"),
        (~finished & claimed, "submitted without finishing"),
        (finished & other_code, "finished, but gave another code or none"),
    ]
    people["note"] = pd.Series(None, people.index, "str").case_when(notes)
    types = {"answers": "Int64", "trials": "Int64", "excluded": "boolean"}
    return people.assign(pay=finished.astype("boolean").mask(removed))[COLUMNS].astype(types)
