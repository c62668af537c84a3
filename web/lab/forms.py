"""Reading a posted form, and keeping its files until they are imported."""

import asyncio
import secrets
import shutil
from pathlib import Path, PureWindowsPath

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from inductdb.store import limits
from inductdb.store.errors import NotFoundError
from inductdb.store.formats.reader import too_large

FORM_BYTES, FILES, NAME_LENGTH, UPLOADS_KEPT = 1_000_000, 5_000, 60, 3


async def read_form(request: Request, takes_files: bool = False) -> FormData:
    """One that is too large is refused by its stated length, before it has arrived."""
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "A form must state its length.")
    size = int(request.headers.get("content-length", 0))
    if takes_files and size > limits.FILE_BYTES + FORM_BYTES:
        raise HTTPException(413, str(too_large("the upload")))
    if size > FORM_BYTES and not takes_files:
        raise HTTPException(413, "The form is too large.")
    return await request.form(max_files=FILES if takes_files else 0)


async def keep_files(form: FormData, folder: Path) -> str:
    """Returns the name of the upload, for `uploaded`. Each file keeps its own name."""
    earlier = sorted(folder.glob("upload-*"), key=lambda path: path.stat().st_mtime, reverse=True)
    for old in earlier[UPLOADS_KEPT - 1 :]:
        shutil.rmtree(old, ignore_errors=True)
    upload = secrets.token_hex(8)
    for number, file in enumerate(_files(form)):
        path = folder / f"upload-{upload}" / f"{number:04}" / _plain(str(file.filename))
        path.parent.mkdir(parents=True)
        with path.open("wb") as copy:
            await asyncio.to_thread(shutil.copyfileobj, file.file, copy)
    return upload


def uploaded(folder: Path, upload: str) -> list[Path]:
    if not (upload.isalnum() and (files := sorted(folder.glob(f"upload-{upload}/*/*")))):
        raise NotFoundError(
            "No file is waiting here. None was chosen, or it has been stored or discarded."
        )
    return files


def discard(folder: Path, upload: str) -> None:
    shutil.rmtree(uploaded(folder, upload)[0].parent.parent)


def _files(form: FormData) -> list[UploadFile]:
    return [
        file for _, file in form.multi_items() if isinstance(file, UploadFile) and file.filename
    ]


def _plain(name: str) -> str:
    """Without any folder. A long one keeps its end, which has the format."""
    shown = "".join(c for c in name.replace(":", " ") if c.isprintable())
    return PureWindowsPath(shown).name[-NAME_LENGTH:].lstrip(".") or "file"
