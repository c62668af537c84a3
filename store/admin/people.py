"""Leaving participants out of the analyses, or deleting their answers."""

from collections.abc import Sequence

from sqlalchemy import delete, update

from inductdb.store.admin.removal import owned_versions
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.db.statements import among
from inductdb.store.entities.cells import cells_of, drop_unused_cells
from inductdb.store.entities.participants import Person, Register, differing, shown
from inductdb.store.entities.removed import note_removed
from inductdb.store.entities.sessions import end_session, mark_sessions, sessions_with_id
from inductdb.store.errors import InputError, NotFoundError, listing, unknown
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import fold, several
from inductdb.store.progress import log

FLAGS = ("failed check", "fast", "identical", "unfinished")
SESSIONS = """
SELECT s.participant, s.factors, s.sets, s.failed_checks > s.allowed_failures AS failed,
    concat(v.flags, CASE WHEN s.status IN ('left', 'timed out') THEN ' unfinished' END) AS flags
FROM store.session_states s JOIN study_sessions v
    ON (v.study, v.participant) = (s.study, 'p' || lpad(to_hex(s.participant), 16, '0'))
WHERE %s = ANY (s.sets)
"""
Texts = str | Sequence[str]


def exclude(
    db: Database,
    stimulus_set: str,
    participants: Texts = (),
    *,
    flags: Texts = (),
    factors: Texts = (),
    lift: bool = False,
) -> int:
    """Keep some answers to a `stimulus_set` out of every analysis. Returns how many people's.

    `participants` are their own ids or pseudonyms. `flags` adds those of a study who have one of
    failed check, fast, identical and unfinished. `factors`, as in `study=pilot`, takes only the
    answers under those levels: theirs, or with nobody named, a whole study's. Whoever came to a
    study is excluded from all of its sets. With `lift` they count again, though whoever failed a
    check must be named, or have that flag lifted.
    """
    ids, flags, levels = several(participants), several(flags), _levels(factors)
    if not (ids or flags or levels):
        raise InputError("Say whom to exclude: some participants, a --flag or a --factor.")
    if len(levels) < len(several(factors)):
        raise InputError("Give one level of a factor at a time.")
    if levels and not ids and (lift or list(map(header_key, levels)) != ["study"]):
        raise InputError("Without ids, --factor can only exclude a whole study, as in study=pilot.")
    if odd := set(flags) - set(FLAGS):
        raise unknown("flag", odd.pop(), FLAGS)
    with db.transaction():
        owned_versions(db, "set", stimulus_set)
        register, sessions = Register(db, stimulus_set), db.rows(SESSIONS, [stimulus_set])
        named = {_meant(register, id, factors) for id in ids}
        people = named | {s.participant for s in sessions if any(f in s.flags for f in flags)}
        if not (ids or flags):
            people = set(register.people)
        if lift and "failed check" not in flags:
            people -= {s.participant for s in sessions if s.failed} - named
        visitors = [s for s in sessions if s.participant in people and _has(s.factors, levels)]
        changed = {session.participant for session in visitors}
        for name in sorted({stimulus_set, *(one for s in visitors for one in s.sets)}):
            theirs = people if name == stimulus_set else {s.participant for s in visitors}
            changed |= _mark(db, name, theirs, levels, not lift)
        mark_sessions(db, [session.participant for session in visitors], excluded=not lift)
    if levels and not (changed or flags):
        raise NotFoundError(
            f"{stimulus_set} has no answers with {listing(several(factors))}. "
            "`inductdb show` lists a set's factors."
        )
    return len(changed)


def _mark(
    db: Database, name: str, people: set[int], levels: dict[str, str], excluded: bool
) -> set[int]:
    """Mark their answers under those levels, in every version. Returns whose there were."""
    versions = (version.id for version in owned_versions(db, "set", name))
    cells = (id for id, cell in cells_of(db, name).items() if _has(cell.factors, levels))
    answers = update(SET_RESPONSES).where(
        among(SET_RESPONSES.c.entry_id, versions),
        among(SET_RESPONSES.c.participant, people),
        among(SET_RESPONSES.c.cell, cells),
    )
    return set(db.column(answers.values(excluded=excluded).returning(SET_RESPONSES.c.participant)))


def _levels(factors: Texts) -> dict[str, str]:
    return dict(factor.partition("=")[::2] for factor in several(factors))


def _has(own: dict[str, str], levels: dict[str, str]) -> bool:
    folded = {header_key(name): fold(level) for name, level in own.items()}
    return all(folded.get(header_key(name)) == fold(level) for name, level in levels.items())


def remove_participant(
    db: Database,
    stimulus_set: str,
    participant: str,
    *,
    factors: str | Sequence[str] = (),
    allow_return: bool = False,
    dry_run: bool = False,
) -> int:
    """Delete one person's responses from all versions of `stimulus_set`. Returns their number.

    `participant` is their own id or their pseudonym. If several people have the id, `factors` says
    which, as in `arm=left`. Later imports leave them out, unless `allow_return`, and then what was
    excluded is so again. With `dry_run` they are only counted.
    """
    with db.transaction(rollback=dry_run):
        versions = owned_versions(db, "set", stimulus_set)
        who = _meant(Register(db, stimulus_set), participant, factors)
        note_removed(db, versions, who, allow_return)
        ids = [version.id for version in versions]
        theirs = delete(SET_RESPONSES).filter_by(participant=who)
        deleted = db.execute(theirs.where(among(SET_RESPONSES.c.entry_id, ids))).rowcount
        drop_unused_cells(db, stimulus_set)
        if (others := end_session(db, who)) and not dry_run:
            log.warning("They also answered %s, in the same study.", listing(others))
    return deleted


def _meant(register: Register, id: str, factors: str | Sequence[str]) -> int:
    if person := register.shown_as(id):
        return person.number
    namesake, typed = register.pseudonym(id), several(factors)
    levels = register.hidden(namesake, _levels(typed))
    possible = [person for person in register.namesakes(namesake) if person.could_have(levels)]
    people = [person for person in possible if levels.items() <= person.levels.items()] or possible
    people += [
        Person(number, number, {"study": own["study"]})
        for number, own in sessions_with_id(register.db, register.set_name, id).items()
        if _has(own, _levels(typed))
    ]
    if not people:
        those = f" with {listing(typed)}" if typed else ""
        raise NotFoundError(f"{register.set_name} has no responses from {id!r}{those}.")
    if len(people) > 1:
        raise InputError(
            f"{len(people)} people in {register.set_name} have the id {id!r}. Say which with "
            f"--factor NAME=VALUE, for {listing(differing(people))}, or by pseudonym: "
            f"{listing(shown(person.number) for person in people)}."
        )
    return people[0].number
