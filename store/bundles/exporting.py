"""Sets as a Psych-DS folder, to post with a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from sqlalchemy import select

from inductdb.store.analysis.contrasts import similarity_split
from inductdb.store.analysis.results import Results
from inductdb.store.browse.exports import RESPONSE, table
from inductdb.store.bundles.codebook import describe
from inductdb.store.bundles.manifest import BundledModel, BundledSet, Manifest, Source
from inductdb.store.db.database import Database
from inductdb.store.db.schema import ENTRIES
from inductdb.store.db.statements import among
from inductdb.store.db.views import NAMED_MODELS
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.cells import factor_headers
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError
from inductdb.store.formats.folders import filling
from inductdb.store.formats.writer import write_table
from inductdb.store.progress import progress

FREE_TERMS = "MIT"
FOLDER = re.compile(r"(?<==)(?:[A-Za-z]:|~)?[/\\](?:[^,]*[/\\])?")
"""Where on this machine a model's files are, which is nobody else's business."""


@progress("Writing the bundle")
def export_bundle(
    db: Database,
    sets: str | Sequence[str],
    out: str | Path,
    *,
    models: str | Sequence[str] = (),
    title: str | None = None,
) -> list[str]:
    """Write some `sets` to the folder `out`: stimuli, responses, predictions and a codebook.

    `models` keeps only some models, and `title` names the whole. A public set whose terms do not
    let it be passed on is refused. Returns the names of the data files.
    """
    entries = list({entry.id: entry for entry in find_sets(db, sets)}.values())
    if len({entry.name for entry in entries}) < len(entries):
        raise InputError("A bundle holds one version of a set. Name each set once.")
    for entry in entries:
        _check_terms(db, entry)
    manifest, headers = Manifest(sets=[]), {}
    with filling(out, "bundle") as draft:
        for entry, study in zip(entries, _study_names(entries), strict=True):
            results = Results(db, entry, models)
            files = {}
            for kind, rows in _tables(results).items():
                files[kind] = f"data/study-{study}_description-{kind}_data.csv"
                write_table(rows, draft / files[kind])
                headers[files[kind]] = list(rows)
            manifest.sets.append(_described(results, files))
        describe(draft, manifest, headers, title or ", ".join(entry.name for entry in entries))
    return list(headers)


def _check_terms(db: Database, entry: Entry) -> None:
    """A later version may have the rows and answers of a public one."""
    for version in catalogue.versions(db, "set", entry.name):
        if not (terms := version.details.get("terms", FREE_TERMS)).startswith(FREE_TERMS):
            raise InputError(
                f"{entry.name} is from {version.details.get('citation')}, whose terms "
                f"({terms}) give no right to pass it on. Leave it out, and cite it. Readers can "
                "get it with `inductdb import dataset`."
            )


def _study_names(entries: list[Entry]) -> list[str]:
    """Psych-DS allows only letters and digits, and some disks ignore their case."""
    names: list[str] = []
    for entry in entries:
        name = re.sub("[^a-z0-9]", "", entry.name.lower()) or "set"
        while name in names:
            name += str(len(names) + 1)
        names.append(name)
    return names


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    db, name = results.db, results.entry.pinned_name
    stimuli, responses = table(db, "arguments", name), table(db, "responses", name)
    derived = stimuli.filter(regex=r"^(rating|raters|votes \d)$").columns
    answered = stimuli["id"].isin(responses["id"][~responses["excluded"]])
    stimuli[derived] = stimuli[derived].mask(answered, axis="index")
    tables = {
        "stimuli": stimuli,
        "responses": responses.drop(columns=["stimulus_set", "position"]),
        "predictions": _predictions(results),
    }
    return {kind: rows for kind, rows in tables.items() if len(rows)}


def _predictions(results: Results) -> pd.DataFrame:
    rows = results.rows["id"].reset_index("option")[["id", "option"]].astype({"option": "Int64"})
    rows["option"] = rows["option"].where(rows["option"] > 0)
    parts = [
        rows.assign(model=name, score=results.scores[label].to_numpy())
        for label, name in _shown_labels(results).items()
    ]
    return pd.concat(parts) if parts else pd.DataFrame()


def _shown_labels(results: Results) -> dict[str, str]:
    shown: dict[str, str] = {}
    for label in sorted(results.scores, key=lambda label: label.removeprefix("imported:")):
        name = FOLDER.sub("", label).removeprefix("imported:")
        clashes = name.lower() in map(str.lower, shown.values())
        shown[label] = f"{name} ({len(shown) + 1})" if clashes else name
    return shown


def _described(results: Results, files: dict[str, str]) -> BundledSet:
    details = results.entry.details
    return BundledSet.model_validate(
        files
        | {key: details.get(key) for key in ("citation", "terms", "by")}
        | {
            "name": results.entry.name,
            "version": results.entry.version,
            "factors": factor_headers(results.levels, RESPONSE),
            "models": {name: _model(results, one) for one, name in _shown_labels(results).items()},
            "split_by": details.get("split by"),
            "similarity_split": similarity_split(results),
        }
    )


def _model(results: Results, label: str) -> BundledModel:
    if label in results.bundled:
        return BundledModel.model_validate(results.bundled[label])
    model = BundledModel(
        fingerprint=results.models.loc[label, "fingerprint"],
        spaces=results.spaces(label),
        caveats=results.caveats(label),
    )
    query = select(*NAMED_MODELS.c["spec", "sources"]).filter_by(model=label, current=True)
    if computed := results.db.row(query):
        read = select(ENTRIES).where(among(ENTRIES.c.id, computed.sources)).order_by("kind", "name")
        model.spec = FOLDER.sub("", computed.spec)
        model.sources = [
            Source(
                kind=entry.kind,
                name=f"{entry.name}@{entry.version}",
                digest=entry.digest,
                citation=entry.details.get("citation"),
                terms=entry.details.get("terms"),
                parts=[(FOLDER.sub("", s), w) for s, w in entry.details.get("parts", [])] or None,
            )
            for entry in results.db.rows(read)
        ]
    return model
