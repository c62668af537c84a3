"""What every public data set provides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from inductdb.store.datasets.download import Download, Files
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.summary import Summary
from inductdb.store.importers.arguments import import_arguments
from inductdb.store.importers.predictions import import_predictions
from inductdb.store.importers.responses import import_responses


@dataclass
class Loader:
    """Hands a data set its files, and marks what it stores with its credit."""

    db: Database
    files: Files
    citation: str
    terms: str

    def credited(self, frame: pd.DataFrame, **details: Any) -> pd.DataFrame:
        """The table, marked so that an importer stores the citation and `details` with it."""
        credit = {"citation": self.citation, "terms": self.terms, "files": dict(self.files.hashes)}
        frame = frame.reset_index(drop=True)
        frame.attrs = credit | details
        return frame

    def stimuli(
        self, name: str, rows: pd.DataFrame, scores: pd.DataFrame | None = None, **details: Any
    ) -> Iterator[Summary]:
        """Store `rows`, in the layout of `import arguments`, as a set. Use it with `yield from`.

        `scores` are the authors' predictions: a column for each model, row by row or with an `id`.
        `by="COLUMN"` among the `details` names parts that analyses must not pool.
        """
        yield (summary := import_arguments(self.db, self.credited(rows, **details), name))
        if scores is not None:
            ids = {} if "id" in scores else {"id": range(len(scores))}
            scores = scores.assign(**ids).reset_index(drop=True)
            yield import_predictions(self.db, scores, summary.entry.pinned_name)

    def responses(self, name: str, tables: list[pd.DataFrame], **columns: Any) -> Summary:
        """Store the answers to the version of a set that was just stored."""
        version = catalogue.find(self.db, "set", name).pinned_name
        return import_responses(self.db, list(tables), version, **columns)


@dataclass(frozen=True)
class Dataset:
    name: str
    holds: str
    """What `inductdb list datasets` says of it."""
    citation: str
    terms: str
    load: Callable[[Loader], Iterator[Summary]]
    """Hands its files to the importers, and yields what each of those returns."""
    downloads: list[Download]


def pair_up(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Pair the nth high row with the nth low row that has the same keys. Others get no pair."""
    turn = rows.groupby([*keys, "group"], dropna=False).cumcount()
    pairs = rows.assign(turn=turn).groupby([*keys, "turn"], dropna=False, sort=False)
    return pairs.ngroup().astype("str").where(pairs["group"].transform("size") == 2)
