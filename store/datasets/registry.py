"""Importing public data sets by name."""

from collections.abc import Sequence

import pandas as pd

from inductdb.store.datasets import bhatia, classics, han, isc_ci, leuven, production_norms, things
from inductdb.store.datasets.dataset import Loader
from inductdb.store.datasets.download import Files
from inductdb.store.db.database import Database
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError, unknown
from inductdb.store.language.names import several
from inductdb.store.progress import progress

DATASETS = {
    dataset.name: dataset
    for dataset in (
        leuven.LEUVEN,
        isc_ci.ISC_CI,
        bhatia.BHATIA,
        han.HAN,
        han.HAN_PAIRS,
        classics.OSHERSON,
        classics.ROSCH,
        production_norms.CSLB,
        production_norms.MCRAE,
        production_norms.XCSLB,
        things.THINGS,
    )
}


def import_dataset(
    db: Database, names: str | Sequence[str], *, dry_run: bool = False
) -> list[Summary]:
    """Store all that the public data sets with these `names` hold, each in one transaction.

    `dry_run` stores nothing. Returns a summary for each space, taxonomy, set and list of
    responses.
    """
    for name in several(names):
        if name not in DATASETS:
            raise unknown("data set", name, DATASETS)
    return [summary for name in several(names) for summary in _import(db, name, dry_run)]


def _import(db: Database, name: str, dry_run: bool) -> list[Summary]:
    dataset = DATASETS[name]
    files = Files(name, dataset.downloads)
    for file in files.downloads:  # Download before taking any lock.
        files.path(file)
    with progress(f"Importing {name}"), db.transaction(rollback=dry_run):
        db.lock("datasets")
        try:
            summaries = list(dataset.load(Loader(db, files, dataset.citation, dataset.terms)))
        except (KeyError, ValueError) as error:
            raise InputError(
                f"A file of {name} is not laid out as published ({error}). Get a fresh copy."
            ) from error
    for summary in summaries:
        summary.dry_run = dry_run
    summaries[-1].notes += [f"Cite: {dataset.citation}", f"Terms: {dataset.terms}"]
    return summaries


def list_datasets() -> pd.DataFrame:
    """Each public `dataset`, with what it `holds`, its `citation` and its `terms`."""
    rows = [(d.name, d.holds, d.citation, d.terms) for d in DATASETS.values()]
    return pd.DataFrame(rows, columns=["dataset", "holds", "citation", "terms"])
