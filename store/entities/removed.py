"""What is kept of a removed participant: that they stay out, or what of theirs was excluded."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import REMOVED_PARTICIPANTS
from inductdb.store.db.statements import among
from inductdb.store.entities import exclusions
from inductdb.store.entities.catalogue import Entry

ExcludedAnswers = dict[int, list[str] | None]
"""For each of some people, their excluded answers as `REPEAT ID`, or None if the person is out."""


def note_removed(db: Database, versions: Sequence[Entry], who: int, may_return: bool) -> None:
    """Call it before their answers are deleted."""

    def marked(excluded: bool) -> set[str]:
        return set(exclusions.answers_marked(db, versions, [who], excluded).get(who, []))

    person = {"set_name": versions[0].name, "participant": who}
    forgetting = delete(REMOVED_PARTICIPANTS).filter_by(**person)
    before = db.row(forgetting.returning(REMOVED_PARTICIPANTS.c.excluded_answers))
    excluded: list[str] | None = before.excluded_answers if before else []
    if exclusions.wholly(db, versions, [who], excluded=True):
        excluded = None
    elif excluded is not None:
        excluded = sorted(set(excluded) - marked(excluded=False) | marked(excluded=True))
    if excluded != [] or not may_return:
        facts = {"may_return": may_return, "excluded_answers": excluded}
        db.execute(insert(REMOVED_PARTICIPANTS).values(**person, **facts))


def barred(db: Database, set_name: str) -> list[int]:
    """Those whose answers an import leaves out."""
    query = select(REMOVED_PARTICIPANTS.c.participant)
    return db.column(query.filter_by(set_name=set_name, may_return=False))


def excluded_at_removal(db: Database, set_name: str) -> ExcludedAnswers:
    """Of those who may return."""
    query = select(*REMOVED_PARTICIPANTS.c["participant", "excluded_answers"])
    return dict(db.rows(query.filter_by(set_name=set_name, may_return=True)))


def note_returned(db: Database, set_name: str, people: list[int]) -> None:
    """Once an excluded person has answers again, those say that they are excluded."""
    returned = delete(REMOVED_PARTICIPANTS).filter_by(set_name=set_name, excluded_answers=None)
    db.execute(returned.where(among(REMOVED_PARTICIPANTS.c.participant, people)))
