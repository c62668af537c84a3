"""Reading a folder that `export bundle` wrote."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from inductdb.store.bundles.manifest import BundledSet, read_manifest
from inductdb.store.bundles.rows import store_predictions, store_responses
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError
from inductdb.store.formats.reader import read_table
from inductdb.store.importers.arguments import store_arguments
from inductdb.store.importers.set_index import SetIndex
from inductdb.store.progress import progress


@progress("Importing")
def import_bundle(
    db: Database, folder: str | Path, *, prefix: str = "", dry_run: bool = False
) -> list[Summary]:
    """Store the sets of a bundle's `folder`, with their responses and predictions.

    Each keeps its name, after any `prefix`, and its models become `imported:LABEL`. `dry_run`
    stores nothing. Returns a summary for each set.
    """
    path = Path(folder).expanduser()
    with db.transaction(rollback=dry_run):
        summaries = [_import(db, path, one, prefix + one.name) for one in read_manifest(path).sets]
    return [replace(summary, dry_run=dry_run) for summary in summaries]


def _import(db: Database, folder: Path, one: BundledSet, name: str) -> Summary:
    tables = {file: read_table(folder / file, "id") for file in one.files}
    digest = catalogue.digest_of(one.model_dump(), [t.provenance for t in tables.values()])
    if stored := catalogue.lock_name(db, "set", name):
        if any(v.details.get("bundle") == digest for v in catalogue.versions(db, "set", name)):
            return Summary(stored, False, {})
        raise InputError(
            f"The store has another set called {name}. Keep both with --prefix, as in "
            "--prefix theirs-, or remove that set first."
        )
    stimuli = replace(tables[one.stimuli], provenance=_details(one) | {"bundle": digest})
    summary = store_arguments(db, stimuli, name)
    index = SetIndex(db, summary.entry)
    if one.responses:
        summary.stored |= store_responses(index, tables[one.responses], one.factors)
    if one.predictions:
        summary.stored |= store_predictions(index, tables[one.predictions])
    summary.notes += [f"Cite: {one.citation}", f"Terms: {one.terms}"] if one.citation else []
    return summary


def _details(one: BundledSet) -> dict[str, Any]:
    """What the analyses read beside a set's rows."""
    facts = one.model_dump()
    details = {key: facts[key] for key in ("citation", "terms", "by") if facts[key]}
    return details | {
        "split by": one.split_by,
        "similarity split": facts["similarity_split"],
        "models": {f"imported:{label}": model for label, model in facts["models"].items()},
    }
