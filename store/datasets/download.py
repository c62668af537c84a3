"""Finding a public data set's files: in `INDUCTDB_DATA`, or by a checked download."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pandas as pd

from inductdb.store.errors import InputError
from inductdb.store.progress import progress
from inductdb.store.settings import settings


@dataclass(frozen=True)
class Download:
    """Where a public file is published, and its SHA-256 there."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        return unquote(self.url.rpartition("/")[2])


def on_github(repository: str, commit: str, files: list[tuple[str, str]]) -> list[Download]:
    """Files of a repository at one commit, each given as its path and its SHA-256."""
    root = f"https://raw.githubusercontent.com/{repository}/{commit}"
    return [Download(f"{root}/{quote(path)}", sha256) for path, sha256 in files]


class Files:
    """The files of one data set, by name. It remembers the hash of each one that was read."""

    def __init__(self, dataset: str, downloads: list[Download]) -> None:
        self.dataset = dataset
        self.downloads = {download.name: download for download in downloads}
        self.hashes: dict[str, str] = {}

    def path(self, name: str) -> Path:
        folder, source = settings().data, self.downloads[name]
        path = folder.expanduser() / self.dataset / name if folder else None
        if path is None or not path.exists():
            path = self._download(name, source, path)
        self.hashes[name] = hashlib.sha256(path.read_bytes()).hexdigest()
        return path

    def csv(self, name: str, **options: Any) -> pd.DataFrame:
        """A file through `pd.read_csv`, with its `options`. Only an empty cell is missing."""
        return pd.read_csv(self.path(name), keep_default_na=False, na_values=[""], **options)

    def _download(self, name: str, source: Download, expected: Path | None) -> Path:
        if expected:
            raise InputError(
                f"{expected} is missing. Save {source.url} there, "
                "or unset INDUCTDB_DATA to have it downloaded."
            )
        import pooch

        pooch.get_logger().setLevel("WARNING")
        cache = settings().cache / "data" / self.dataset
        try:
            with progress(f"Downloading {name}"):
                return Path(pooch.retrieve(source.url, f"sha256:{source.sha256}", name, cache))
        except OSError:
            problem = "cannot be downloaded"
        except ValueError:
            problem = "is not the expected file: its SHA-256 differs"
        raise InputError(
            f"{source.url} {problem}.\nGet a copy, save it as FOLDER/{self.dataset}/{name}, "
            "and set INDUCTDB_DATA to FOLDER."
        )
