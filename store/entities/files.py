"""Weights and other files, kept in Postgres so that workers need no shared disk."""

import hashlib
import io
import tempfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import FILES
from inductdb.store.entities.catalogue import digest_of
from inductdb.store.errors import InductDBError
from inductdb.store.settings import settings

PART_BYTES = 16 * 2**20


def put(db: Database, content: bytes | Path) -> str:
    """Store a file under the SHA-256 of its content, which is returned."""
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        with db.transaction():
            db.lock(f"file {digest}")
            if not db.rows(select(FILES.c.part).filter_by(digest=digest).limit(1)):
                for part, data in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
                    db.execute(insert(FILES).values(digest=digest, part=part, data=data))
    return digest


def get(db: Database, digest: str) -> bytes:
    buffer = io.BytesIO()
    _download(db, digest, buffer)
    return buffer.getvalue()


def put_folder(db: Database, folder: Path) -> dict[str, str]:
    """Store a folder's files, and return the digest of each by name."""
    return {path.name: put(db, path) for path in sorted(folder.iterdir()) if path.is_file()}


def local_folder(db: Database, files: Mapping[str, str]) -> Path:
    """A folder in this machine's cache that holds the stored files."""
    folder = settings().cache / "weights" / digest_of(dict(files))
    folder.mkdir(parents=True, exist_ok=True)
    for name, digest in files.items():
        if not (path := folder / Path(name).name).exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                with (draft := Path(scratch, "draft")).open("wb") as file:
                    _download(db, digest, file)
                draft.replace(path)
    return folder


def _download(db: Database, digest: str, file: BinaryIO) -> None:
    check = hashlib.sha256()
    for part in count():
        if check.hexdigest() == digest:
            return
        query = select(FILES.c.data).filter_by(digest=digest, part=part)
        if not (row := db.execute(query, binary=True).fetchone()):
            raise InductDBError(
                f"The stored file {digest} is missing or damaged. Restore a backup."
            )
        check.update(row.data)
        file.write(row.data)
