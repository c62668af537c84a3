"""What a researcher does to a study while it runs."""

from urllib.parse import quote

import pandas as pd
from sqlalchemy import select, update

from inductdb.store.db.database import Database
from inductdb.store.db.schema import STUDIES, STUDY_KEYS
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.settings import settings
from inductdb.store.studies.status import UNDER_WAY, study_sessions

LOCAL_URL = "http://127.0.0.1:8000"


def owned_study(db: Database, name: str) -> Entry:
    entry = catalogue.find(db, "study", name)
    catalogue.require_owner(db, entry)
    return entry


def study_links(db: Database, name: str | None = None, *, url: str | None = None) -> pd.DataFrame:
    """The links of the study `name`, or of all your open ones, under the collector's `url`.

    That is by default `INDUCTDB_STUDY_URL`. Returns `study`, `what` the link is for, and `link`.
    """
    chosen = {"name": owned_study(db, name).name} if name else {"state": "open"}
    query = select(STUDIES.c.arms, *STUDY_KEYS.c["study", "link", "preview"])
    query = query.select_from(STUDY_KEYS).join(STUDIES).filter_by(**chosen).order_by("study")
    start, links = (url or settings().study_url or LOCAL_URL).rstrip("/"), []
    for study in db.rows(query):
        links.append((study.study, "participants", f"{start}/{study.link}"))
        for arm in (one["factors"].get("arm") for one in study.arms):
            what, end = (f"preview of {arm}", f"?arm={quote(arm)}") if arm else ("preview", "")
            links.append((study.study, what, f"{start}/{study.preview}{end}"))
    return pd.DataFrame(links, columns=["study", "what", "link"])


def open_study(db: Database, name: str) -> None:
    """Let the study `name` take participants again."""
    _set_state(db, name, "open")


def close_study(db: Database, name: str, *, now: bool = False) -> int:
    """Take nobody new into the study `name`. Returns how many people may still finish.

    Those are the ones who have not timed out, and none if it is to close `now`.
    """
    stays_closed = db.row(select(STUDIES).filter_by(name=name, state="closed"))
    _set_state(db, name, "closed" if now or stays_closed else "closing")
    return (
        0 if now or stays_closed else int(study_sessions(db, name)["status"].isin(UNDER_WAY).sum())
    )


def _set_state(db: Database, name: str, state: str) -> None:
    with db.transaction():
        db.execute(update(STUDIES).filter_by(name=owned_study(db, name).name).values(state=state))
