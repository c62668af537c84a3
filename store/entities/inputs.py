"""What a model reads from outside the store: a folder of weights, a plug-in's code, a server.

Postgres cannot see these change. So a label records them, and each client compares them with what
its own machine has before it reads any score.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from psycopg.types.json import Jsonb
from sqlalchemy import func, select, update

from inductdb.store.db.database import Database
from inductdb.store.db.schema import LABELS
from inductdb.store.db.statements import among
from inductdb.store.entities.catalogue import digest_of
from inductdb.store.entities.servers import local_server
from inductdb.store.settings import settings

Inputs = dict[str, str]
"""`file PATH`, `code PLUG-IN PATH` and `memory MODEL` have a digest, and `server NAME` a server.

A label from format 0001 has no digests, but a time for `untouched-folder` or `untouched-plug-in`.
"""

IN_MEMORY: dict[str, Callable[[], str]] = {}
"""For each model that this process has defined, what gives the digest of its code now."""

CHECKPOINT_FILES = (".json", ".safetensors", ".txt", ".model", ".jinja")
REMEMBERED_BYTES, SETTLED_SECONDS = 2**20, 2


def path_digest(path: Path) -> str | None:
    """The digest of a file, or of a folder's checkpoint. None if this machine cannot read it."""
    try:
        if path.is_dir():
            return digest_of({file.name: _file_digest(file) for file in _checkpoint(path)})
        return _file_digest(path) if path.is_file() else None
    except OSError:
        return None


def _checkpoint(folder: Path) -> Iterator[Path]:
    for file in folder.iterdir():
        if file.suffix in CHECKPOINT_FILES and file.is_file():
            yield file


def _file_digest(path: Path) -> str:
    """Weights run to gigabytes, so a large file's digest is kept until the file is touched."""
    status = path.stat()
    state = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    note = settings().cache / "digests" / digest_of(str(path.resolve()), state)
    with suppress(OSError):
        if digest := note.read_text():
            return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if status.st_size > REMEMBERED_BYTES and time.time() - status.st_ctime > SETTLED_SECONDS:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(digest)
    return digest


def hide_outdated(db: Database) -> None:
    """Take labels whose inputs differ on this machine out of the current views.

    That holds for this client. A user's own labels are also marked for everyone, so that psql
    and R see it. Scoring makes a label current again.
    """
    newest = select(func.max(LABELS.c.id)).group_by(LABELS.c.label).correlate(None)
    query = select(*LABELS.c["id", "inputs"]).where(LABELS.c.id.in_(newest), ~LABELS.c.outdated)
    labels = db.rows(query.where(LABELS.c.inputs != Jsonb({})))
    outdated = [
        label.id
        for label in labels
        if any(_has_changed(db, name, then) for name, then in label.inputs.items())
    ]
    db.hide_labels(outdated)
    if outdated and db.value(
        select(func.has_column_privilege("store.labels", "outdated", "UPDATE"))
    ):
        own = update(LABELS).filter_by(owner=func.session_user())
        db.execute(own.where(among(LABELS.c.id, outdated)).values(outdated=True))


def _has_changed(db: Database, name: str, then: str) -> bool:
    """What this machine does not have has not changed."""
    kind, _, where = name.partition(" ")
    if kind == "untouched-folder":
        return _touched(_checkpoint(Path(where)), float(then))
    if kind == "untouched-plug-in":
        return _touched(_plug_in_files(where), float(then))
    if kind == "server":
        return local_server(db, where) not in (None, then)
    if kind == "memory":
        return where in IN_MEMORY and IN_MEMORY[where]() != then
    if kind == "file":
        return path_digest(Path(where)) not in (None, then)
    plug_in, relative = where.split(" ", 1)
    location = _location(plug_in)
    return location is not None and path_digest(location.parent / relative) not in (None, then)


def _location(top_level_module: str) -> Path | None:
    """Its file or folder. Looking for a name without dots imports nothing."""
    with suppress(ValueError):
        if top_level_module.isidentifier() and (found := find_spec(top_level_module)):
            location = next(iter(found.submodule_search_locations or []), found.origin)
            return Path(location) if location else None
    return None


def _plug_in_files(kind: str) -> Iterator[Path]:
    for point in entry_points(group="inductdb.models", name=kind):
        if location := _location(point.module.partition(".")[0]):
            yield from location.rglob("*.py") if location.is_dir() else [location]


def _touched(files: Iterable[Path], since: float) -> bool:
    with suppress(OSError):
        return any(file.stat().st_ctime > since for file in files)
    return False
