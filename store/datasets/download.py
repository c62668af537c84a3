"""Finding a public data set's files: in `INDUCTDB_DATA`, or by a checked download."""

import hashlib
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from inductdb.store.errors import InputError
from inductdb.store.progress import progress
from inductdb.store.settings import settings

SOURCES = tomllib.loads((Path(__file__).parent / "sources.toml").read_text())


class Files:
    """The files of one data set. It remembers the hash of each one that was read."""

    def __init__(self, dataset: str) -> None:
        self.dataset = dataset
        self.hashes: dict[str, str] = {}

    def path(self, name: str) -> Path:
        folder, source = settings().data, SOURCES[self.dataset][name]
        path = folder.expanduser() / self.dataset / name if folder else None
        if path is None or not path.exists():
            path = self._download(name, source, path)
        self.hashes[name] = hashlib.sha256(path.read_bytes()).hexdigest()
        return path

    def csv(self, name: str, **options: Any) -> pd.DataFrame:
        return pd.read_csv(self.path(name), keep_default_na=False, na_values=[""], **options)

    def _download(self, name: str, source: dict[str, str], expected: Path | None) -> Path:
        if expected:
            raise InputError(
                f"{expected} is missing. Save {source['url']} there, "
                "or unset INDUCTDB_DATA to have it downloaded."
            )
        import pooch

        pooch.get_logger().setLevel("WARNING")
        cache = settings().cache / "data" / self.dataset
        try:
            with progress(f"Downloading {name}"):
                return Path(
                    pooch.retrieve(source["url"], f"sha256:{source['sha256']}", name, cache)
                )
        except OSError:
            problem = "cannot be downloaded"
        except ValueError:
            problem = "is not the expected file: its SHA-256 differs"
        raise InputError(
            f"{source['url']} {problem}.\nGet a copy, save it as FOLDER/{self.dataset}/{name}, "
            "and set INDUCTDB_DATA to FOLDER."
        )
