"""What a researcher does to a study while it runs."""

from collections.abc import Sequence
from urllib.parse import quote

import pandas as pd
from sqlalchemy import select, update

from inductdb.store.db.database import Database
from inductdb.store.db.schema import SESSIONS, SET_RESPONSES, STUDIES, STUDY_KEYS
from inductdb.store.db.statements import among
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.participants import SHOWN, number_of
from inductdb.store.entities.sessions import mark_sessions, pseudonyms
from inductdb.store.errors import InductDBError, NotFoundError, unknown
from inductdb.store.language.names import several
from inductdb.store.settings import settings
from inductdb.store.studies.status import UNDER_WAY, study_sessions

LOCAL_URL = "http://127.0.0.1:8000"
REASONS = ("failed check", "fast", "identical", "unfinished")


def owned_study(db: Database, name: str) -> Entry:
    entry = catalogue.find(db, "study", name)
    if not catalogue.may_change(db, entry):
        raise InductDBError(f"Only its owner or an admin can do that to the study {entry.name}.")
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


def exclude_from_study(
    db: Database,
    name: str,
    participants: str | Sequence[str] = (),
    *,
    flags: str | Sequence[str] = (),
    lift: bool = False,
) -> int:
    """Keep some people of the study `name` out of every analysis. Returns how many.

    `participants` are their own ids or pseudonyms. `flags` adds all who have one of failed check,
    fast, identical and unfinished. With `lift`, they count again, though whoever failed a check
    must be named, or have that flag lifted.
    """
    with db.transaction():
        study = owned_study(db, name)
        versions = []
        for set_name in sorted(pinned.partition("@")[0] for pinned in study.details["sets"]):
            catalogue.lock_name(db, "set", set_name)
            versions += [entry.id for entry in catalogue.versions(db, "set", set_name)]
        flagged = _flagged(db, study, several(flags), lift)
        people = list({*_named(db, study.name, several(participants)), *flagged})
        theirs = update(SET_RESPONSES).where(among(SET_RESPONSES.c.participant, people))
        theirs = theirs.where(among(SET_RESPONSES.c.entry_id, versions))
        db.execute(theirs.values(excluded=not lift))
        mark_sessions(db, people, excluded=not lift)
    return len(people)


def _named(db: Database, study: str, ids: list[str]) -> list[int]:
    known, people = set(db.column(select(SESSIONS.c.participant).filter_by(study=study))), []
    for id, number in zip(ids, pseudonyms(db, study, ids), strict=True):
        people.append(number_of(id) if SHOWN.fullmatch(id) and number not in known else number)
        if people[-1] not in known:
            raise NotFoundError(f"Nobody with the id {id!r} has started the study {study}.")
    return people


def _flagged(db: Database, study: Entry, flags: list[str], lift: bool) -> list[int]:
    if not flags:
        return []
    if odd := set(flags) - set(REASONS):
        raise unknown("flag", odd.pop(), REASONS)
    sessions = study_sessions(db, study.name)
    chosen = sessions["flags"].str.contains("|".join(flags), na=False)
    chosen |= sessions["status"].isin(["left", "timed out"]) & ("unfinished" in flags)
    if lift and "failed check" not in flags:
        chosen &= sessions["failed_checks"] <= study.details.get("allowed_failures", 0)
    return list(map(number_of, sessions["participant"][chosen]))
