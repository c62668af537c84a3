"""Whom someone means by an id, a flag or some levels, such as `study=pilot`."""

from collections.abc import Sequence

from sqlalchemy import any_, select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import SESSIONS, SET_RESPONSES, STUDIES
from inductdb.store.db.statements import among
from inductdb.store.db.views import STUDY_SESSIONS
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.cells import cells_of
from inductdb.store.entities.participants import Person, Register, differing, number_of, shown
from inductdb.store.entities.sessions import sessions_with_id
from inductdb.store.errors import InputError, NotFoundError, listing, unknown
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import fold

FLAGS = ("failed check", "fast", "identical", "unfinished")


def with_id(register: Register, id: str, factors: Sequence[str]) -> int:
    """The one person who has this id or pseudonym. `factors` tell namesakes apart."""
    if person := register.shown_as(id):
        return person.number
    namesake = register.pseudonym(id)
    levels = register.hidden(namesake, _levels(factors))
    possible = [person for person in register.namesakes(namesake) if person.could_have(levels)]
    people = [person for person in possible if levels.items() <= person.levels.items()] or possible
    people += [
        Person(number, number, {"study": own["study"]})
        for number, own in sessions_with_id(register.db, register.set_name, id).items()
        if _has(own, _levels(factors))
    ]
    if not people:
        those = f" with {listing(factors)}" if factors else ""
        raise NotFoundError(f"{register.set_name} has no responses from {id!r}{those}.")
    if len(people) > 1:
        raise InputError(
            f"{len(people)} people in {register.set_name} have the id {id!r}. Say which with "
            f"--factor NAME=VALUE, for {listing(differing(people))}, or by pseudonym: "
            f"{listing(shown(person.number) for person in people)}."
        )
    return people[0].number


def with_flags(db: Database, set_name: str, flags: Sequence[str]) -> set[int]:
    """Those who came to a study of the set, and have any of the flags."""
    if odd := set(flags) - set(FLAGS):
        raise unknown("flag", odd.pop(), FLAGS)
    studies = db.column(select(STUDIES.c.name).where(any_(STUDIES.c.sets) == set_name))
    if not studies:
        raise InputError(f"Only a study flags people, and {set_name} has none. Give their ids.")
    query = select(*STUDY_SESSIONS.c["participant", "flags", "status"])
    people = set()
    for who, own, status in db.rows(query.where(among(STUDY_SESSIONS.c.study, studies))):
        unfinished = ["unfinished"] if status in ("left", "timed out") else []
        if set(flags) & {*(own or "").split(", "), *unfinished}:
            people.add(number_of(who))
    return people


def cells_with(db: Database, set_name: str, factors: Sequence[str]) -> list[int]:
    """The cells whose answers have these levels."""
    levels = _levels(factors)
    return [id for id, cell in cells_of(db, set_name).items() if _has(cell.factors, levels)]


def sessions_with(db: Database, set_name: str, factors: Sequence[str]) -> dict[int, list[str]]:
    """Whoever came to a study of the set under these levels, with all of that study's sets."""
    levels = _levels(factors)
    query = select(*SESSIONS.c["participant", "factors"], STUDIES.c.sets)
    query = query.where(SESSIONS.c.study == STUDIES.c.name, any_(STUDIES.c.sets) == set_name)
    return {who: sets for who, own, sets in db.rows(query) if _has(own, levels)}


def with_levels(db: Database, versions: Sequence[Entry], factors: Sequence[str]) -> set[int]:
    """Everyone who has answered a set under these levels, or has started to."""
    name = versions[0].name
    query = select(SET_RESPONSES.c.participant).where(
        among(SET_RESPONSES.c.entry_id, (version.id for version in versions)),
        among(SET_RESPONSES.c.cell, cells_with(db, name, factors)),
    )
    people = {*db.column(query.distinct()), *sessions_with(db, name, factors)}
    if factors and not people:
        raise NotFoundError(
            f"{name} has no answers with {listing(factors)}. `inductdb show` lists a set's factors."
        )
    return people


def _levels(factors: Sequence[str]) -> dict[str, str]:
    levels = {header_key(name): level for name, _, level in (f.partition("=") for f in factors)}
    if len(levels) < len(factors):
        raise InputError("Give one level of a factor at a time.")
    return levels


def _has(own: dict[str, str], levels: dict[str, str]) -> bool:
    folded = {header_key(name): fold(level) for name, level in own.items()}
    return all(folded.get(name) == fold(level) for name, level in levels.items())
