"""Writing files that the user has not named one by one, into a folder that they have.

A hidden list in the folder has the digest of each file that a command wrote there. The command may
replace or delete those, while they are as it left them, and no others.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inductdb.store.errors import InputError, listing
from inductdb.store.formats.writer import replacing


@contextmanager
def filling(folder: str | Path, command: str) -> Iterator[Path]:
    """A draft folder, whose files take the place of those that `command` wrote before."""
    folder = Path(folder).expanduser()
    with tempfile.TemporaryDirectory() as draft:
        yield Path(draft)
        try:
            _publish(Path(draft), folder, folder / f".inductdb-{command}")
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None


def _publish(draft: Path, folder: Path, record: Path) -> None:
    new, before = _digests(draft), _recorded(record)
    inside = (name for name in before if (folder / name).resolve().is_relative_to(folder.resolve()))
    ours = {name for name in inside if _digest(folder / name) in before[name]}
    taken = [name for name in new if name not in ours and (folder / name).exists()]
    if theirs := [name for name in taken if _digest(folder / name) != new[name]]:
        raise InputError(
            f"{folder} has files that InductDB did not write, or that were edited since: "
            f"{listing(theirs)}. Nothing was replaced. Move them, or choose another --out."
        )
    # A file of the user's that only happens to be the same stays theirs.
    new = {name: digest for name, digest in new.items() if name not in taken}
    if not (new or before):
        return
    # Old and new are both listed meanwhile, so that an interrupted run can be repeated.
    both = {name: [*before.get(name, []), new.get(name, "")] for name in {*ours, *new}}
    _record(record, both)
    for name in new:
        with replacing(folder / name) as path:
            path.write_bytes((draft / name).read_bytes())
    for name in ours - new.keys():
        (folder / name).unlink()
    _record(record, {name: [digest] for name, digest in new.items()})
    if not new:
        record.unlink()
    for emptied in sorted({(folder / name).parent for name in ours}, reverse=True):
        with suppress(OSError):  # It still has files.
            emptied.rmdir()


def _digests(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _digest(path) or "" for path in files}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _recorded(record: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads(record.read_text()))
    except FileNotFoundError, ValueError, TypeError:
        return {}


def _record(record: Path, digests: dict[str, list[str]]) -> None:
    with replacing(record) as path:
        path.write_text(json.dumps(digests, indent=1, sort_keys=True))
