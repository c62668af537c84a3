"""Leaving participants out of the analyses, or deleting their answers."""

from collections.abc import Sequence

from sqlalchemy import delete

from inductdb.store.admin import whom
from inductdb.store.admin.removal import owned_versions
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.db.statements import among
from inductdb.store.entities.cells import drop_unused_cells
from inductdb.store.entities.exclusions import mark_wholly
from inductdb.store.entities.participants import Register, shown
from inductdb.store.entities.removed import note_removed
from inductdb.store.entities.sessions import (
    end_session,
    sessions_of,
)
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import several
from inductdb.store.progress import log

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
    """Keep some people who answered a `stimulus_set` out of every analysis. Returns how many.

    `participants` are their own ids or pseudonyms. `flags` adds those of a study who have one of
    failed check, fast, identical and unfinished. `factors`, as in `study=pilot`, keeps to those
    with these levels, and alone takes a whole study. Whoever came to a study is excluded from all
    of its sets. With `lift`, all the answers of the `participants` count again.
    """
    ids, flags, factors = several(participants), several(flags), several(factors)
    with db.transaction():
        people = _chosen(db, stimulus_set, ids, flags, factors)
        if lift and (flags or not ids):
            raise InputError(
                "Someone may also be out for another reason, so --lift takes only ids. "
                f"These are the people whom you chose: {' '.join(sorted(map(shown, people)))}"
            )
        sessions = [s for s in sessions_of(db, stimulus_set) if s.participant in people]
        for name in sorted({stimulus_set, *(one for session in sessions for one in session.sets)}):
            theirs = people if name == stimulus_set else {s.participant for s in sessions}
            mark_wholly(db, owned_versions(db, "set", name), list(theirs), excluded=not lift)
    return len(people)


def _chosen(
    db: Database, name: str, ids: list[str], flags: list[str], factors: list[str]
) -> set[int]:
    versions = owned_versions(db, "set", name)
    register = Register(db, name)
    named = {whom.with_id(register, id, factors) for id in ids}
    people = named | whom.with_flags(db, name, flags) if flags else named
    if not factors:
        if not (ids or flags):
            raise InputError("Say whom you mean: some participants, a --flag or a --factor.")
        return people
    is_whole = whom.with_levels(db, versions, factors)
    if not (ids or flags):
        if "study" not in (header_key(factor.partition("=")[0]) for factor in factors):
            raise InputError("Without ids, --factor has to name a study, as in study=pilot.")
        people = set(is_whole)
    people = named | (people & is_whole.keys())
    if partly := [shown(person) for person in sorted(people) if not is_whole.get(person)]:
        raise InputError(
            f"Not all the answers of {listing(partly)} have {listing(factors)}, and this takes "
            "whole people. To mark single answers, import them with a column `excluded`."
        )
    return people


def remove_participant(
    db: Database,
    stimulus_set: str,
    participant: str,
    *,
    factors: Texts = (),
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
        who = whom.with_id(Register(db, stimulus_set), participant, several(factors))
        note_removed(db, versions, who, allow_return)
        ids = [version.id for version in versions]
        theirs = delete(SET_RESPONSES).filter_by(participant=who)
        deleted = db.execute(theirs.where(among(SET_RESPONSES.c.entry_id, ids))).rowcount
        drop_unused_cells(db, stimulus_set)
        if (others := end_session(db, who)) and not dry_run:
            log.warning("They also answered %s, in the same study.", listing(others))
    return deleted
