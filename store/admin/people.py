"""Leaving participants out of the analyses, or deleting their answers."""

from collections.abc import Sequence

from sqlalchemy import delete

from inductdb.store.admin import whom
from inductdb.store.admin.removal import owned_versions
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.db.statements import among
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.cells import drop_unused_cells
from inductdb.store.entities.exclusions import mark_all
from inductdb.store.entities.participants import Register, shown
from inductdb.store.entities.removed import note_removed
from inductdb.store.entities.sessions import end_session, mark_sessions
from inductdb.store.errors import InputError, NotFoundError, listing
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
    failed check, fast, identical and unfinished. `factors`, as in `study=pilot`, takes only their
    answers under those levels, and alone takes a whole study's. Whoever came to a study is excluded
    from all of its sets. With `lift`, the answers of the `participants` count again.
    """
    ids, flags, factors = several(participants), several(flags), several(factors)
    with db.transaction():
        versions = owned_versions(db, "set", stimulus_set)
        people = _chosen(db, versions, ids, flags, factors)
        if lift and people and (flags or not ids):
            raise InputError(
                "Someone may also be out for another reason, so --lift takes only ids. "
                f"These are the people whom you chose: {' '.join(map(shown, people))}"
            )
        cells = whom.cells_with(db, stimulus_set, factors) if factors else None
        mark_all(db, versions, people, not lift, cells)
        sets_of = whom.sessions_with(db, stimulus_set, factors)
        visitors = [person for person in people if person in sets_of]
        for name in sorted({name for person in visitors for name in sets_of[person]}):
            mark_all(db, owned_versions(db, "set", name), visitors, not lift)
        mark_sessions(db, visitors, not lift)
    return len(people)


def _chosen(
    db: Database, versions: list[Entry], ids: list[str], flags: list[str], factors: list[str]
) -> list[int]:
    name = versions[0].name
    if not (ids or flags or "study" in (header_key(f.partition("=")[0]) for f in factors)):
        raise InputError("Say whom you mean: some ids, a --flag, or --factor study=NAME.")
    register = Register(db, name)
    named = {whom.with_id(register, str(id), factors) for id in ids}
    flagged = whom.with_flags(db, name, flags) if flags else set()
    possible = whom.with_levels(db, versions, factors)
    if others := sorted(map(shown, named - possible)):
        those = f"with {listing(factors)}" if factors else "at all, as they were removed"
        raise NotFoundError(f"{name} has no answers from {listing(others)} {those}.")
    return sorted(possible & (named | flagged) if ids or flags else possible)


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
        who = whom.with_id(Register(db, stimulus_set), str(participant), several(factors))
        note_removed(db, versions, who, allow_return)
        ids = [version.id for version in versions]
        theirs = delete(SET_RESPONSES).filter_by(participant=who)
        theirs = theirs.where(among(SET_RESPONSES.c.entry_id, ids))
        cells = db.column(theirs.returning(SET_RESPONSES.c.cell))
        if factors and set(cells) - set(whom.cells_with(db, stimulus_set, several(factors))):
            raise InputError(
                f"Not all the answers of {shown(who)} have {listing(several(factors))}. "
                "To delete them all, give that pseudonym and no --factor."
            )
        drop_unused_cells(db, stimulus_set)
        if (others := end_session(db, who)) and not dry_run:
            log.warning("They also answered %s, in the same study.", listing(others))
    return len(cells)
