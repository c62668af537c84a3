"""How far a study has got."""

import pandas as pd
from sqlalchemy import select

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import STUDIES
from inductdb.store.db.views import STUDY_SESSIONS
from inductdb.store.entities import catalogue

STATUSES = ["finished", "active", "left", "timed out"]
UNDER_WAY = ["active", "left"]
COLUMNS = "study state target arm finished active left timed_out flagged excluded answers".split()


def study_sessions(db: Database, name: str) -> pd.DataFrame:
    """A row for each person who has started the study `name`, in that order.

    It has their `participant` pseudonym, `arm`, `status` (finished, active, left or timed out),
    `answers` of their `trials`, `started_at`, `minutes`, `median_rt`, `failed_checks`, `flags`, and
    whether they are `excluded`.
    """
    query = select(STUDY_SESSIONS).filter_by(study=catalogue.find(db, "study", name).name)
    return frame(db, query.order_by("started_at", "participant")).drop(columns="study")


def study_status(db: Database, name: str | None = None) -> pd.DataFrame:
    """A row for each `arm` of the study `name`, or of every `study`.

    It has the study's `state` (open, full, closing or closed) and `target`, the number of people
    who are `finished`, `active`, `left`, `timed_out`, `flagged` and `excluded`, and their
    `answers`.
    """
    chosen = {"name": catalogue.find(db, "study", name).name} if name else {}
    query = select(*STUDIES.c["name", "state", "target", "arms"]).filter_by(**chosen)
    rows = []
    for study in db.rows(query.order_by("name")):
        people = study_sessions(db, study.name)
        leading = study.name, _state(study.state, study.target, people["status"]), study.target
        for arm in (one["factors"].get("arm") for one in study.arms):
            own = people[people["arm"] == arm] if arm else people
            counts = [own["status"].eq(status).sum() for status in STATUSES]
            sums = own["flags"].count(), own["excluded"].sum(), own["answers"].sum()
            rows.append((*leading, arm, *counts, *sums))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"target": "Int64", "arm": "str"})


def sets_of_study(db: Database, name: str) -> list[str]:
    return list(db.value(select(STUDIES.c.sets).filter_by(name=name)) or [])


def _state(stored: str, target: int | None, statuses: pd.Series) -> str:
    if stored == "closing" and not statuses.isin(UNDER_WAY).any():
        return "closed"
    if stored == "open" and target and statuses.eq("finished").sum() >= target:
        return "full"
    return stored
