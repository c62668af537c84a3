"""What is kept of a removed participant: that they stay out, or what of theirs was excluded."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import REMOVED_PARTICIPANTS
from inductdb.store.db.statements import among
from inductdb.store.entities import exclusions
from inductdb.store.entities.catalogue import Entry


def note_removed(db: Database, versions: Sequence[Entry], who: int, may_return: bool) -> None:
    """Call it before their answers are deleted."""
    excluded = excluded_so_far(db, versions, [who], with_stored=True).get(who, [])
    person = {"set_name": versions[0].name, "participant": who}
    db.execute(delete(REMOVED_PARTICIPANTS).filter_by(**person))
    if excluded != [] or not may_return:
        facts = {"may_return": may_return, "excluded_answers": excluded}
        db.execute(insert(REMOVED_PARTICIPANTS).values(**person, **facts))


def barred(db: Database, set_name: str) -> list[int]:
    """Those whose answers an import leaves out."""
    query = select(REMOVED_PARTICIPANTS.c.participant)
    return db.column(query.filter_by(set_name=set_name, may_return=False))


def excluded_so_far(
    db: Database, versions: Sequence[Entry], people: list[int], with_stored: bool
) -> exclusions.ExcludedAnswers:
    """Which of the people are excluded as a whole, and what was excluded of others at a removal.

    `with_stored` adds the marks on single answers that are in the store now.
    """
    query = select(*REMOVED_PARTICIPANTS.c["participant", "excluded_answers"])
    query = query.filter_by(set_name=versions[0].name)
    removed = dict(db.rows(query.where(among(REMOVED_PARTICIPANTS.c.participant, people))))
    lifted = exclusions.answers_marked(db, versions, list(removed), excluded=False)
    stored = exclusions.answers_marked(db, versions, people, excluded=True) if with_stored else {}
    found: exclusions.ExcludedAnswers = {}
    for who in removed | stored:
        kept = set(removed.get(who) or ()).difference(lifted.get(who, ()))
        found[who] = sorted(kept.union(stored.get(who, ())))
    whole = exclusions.wholly(db, versions, people, excluded=True)
    whole += [who for who, answers in removed.items() if answers is None and who not in lifted]
    return found | dict.fromkeys(whole)


def note_returned(db: Database, set_name: str, people: list[int]) -> None:
    """Once an excluded person has answers again, those say that they are excluded."""
    returned = delete(REMOVED_PARTICIPANTS).filter_by(set_name=set_name, excluded_answers=None)
    db.execute(returned.where(among(REMOVED_PARTICIPANTS.c.participant, people)))
