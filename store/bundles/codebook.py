"""What each column of a bundle means, and the files that describe the bundle."""

import json
import re
import tomllib
from importlib.resources import files
from pathlib import Path

import pandas as pd

from inductdb.store.bundles.manifest import MANIFEST, BundledSet, Manifest
from inductdb.store.formats.writer import write_table

CODEBOOK = "data/description-codebook_data.csv"
MEANINGS = tomllib.loads(files(__package__).joinpath("columns.toml").read_text("utf-8"))


def describe(folder: Path, manifest: Manifest, headers: dict[str, list[str]], title: str) -> None:
    """Write all that goes beside the data. `headers` has the columns of each file."""
    rows = [
        (file, column, _meaning(one, file, column))
        for one in manifest.sets
        for file in one.files
        for column in headers[file]
    ]
    codebook = pd.DataFrame(rows, columns=["file", "column", "meaning"])
    write_table(codebook, folder / CODEBOOK)
    credits = _credits(manifest)
    description = {
        "@context": "https://schema.org",
        "@type": "Dataset",
        "name": title,
        "description": (
            "Stimuli, pseudonymous responses and model predictions for category-based induction: "
            f"{', '.join(one.name for one in manifest.sets)}. {CODEBOOK} explains each column."
        ),
        "variableMeasured": list(dict.fromkeys([*_written(folder, manifest), *codebook])),
    } | ({"citation": credits} if credits else {})
    texts = {
        "dataset_description.json": json.dumps(description, indent=1, ensure_ascii=False),
        MANIFEST: manifest.model_dump_json(indent=1, exclude_none=True),
        "README.md": _readme(title, manifest, credits),
    }
    for name, text in texts.items():
        (folder / name).write_text(f"{text}\n", "utf-8")


def _written(folder: Path, manifest: Manifest) -> list[str]:
    """The headers as the files have them, where an apostrophe may keep one from being a formula."""
    paths = (folder / file for one in manifest.sets for file in one.files)
    return [column for path in paths for column in pd.read_csv(path, nrows=0)]


def _meaning(one: BundledSet, file: str, column: str) -> str:
    if file == one.stimuli:
        numberless = re.sub(r"^argument \d | \d+$", "", column)
        return str(MEANINGS["stimuli"].get(numberless, "A covariate of the stimulus"))
    if column in one.factors.values() and file == one.responses:
        return "A factor: the level under which the answer was given"
    return str(MEANINGS["responses" if file == one.responses else "predictions"][column])


def _credits(manifest: Manifest) -> list[str]:
    read = [s for one in manifest.sets for model in one.models.values() for s in model.sources]
    cited = [(one.citation, one.terms) for one in manifest.sets]
    cited += [(source.citation, source.terms) for source in read]
    return list(
        dict.fromkeys(f"{citation}. Terms: {terms}." for citation, terms in cited if citation)
    )


def _readme(title: str, manifest: Manifest, credits: list[str]) -> str:
    lines = [f"# {title}", "", "A Psych-DS data set, written by InductDB.", ""]
    lines += [f"- `{file}`: {one.name}" for one in manifest.sets for file in one.files]
    lines += [
        f"- `{CODEBOOK}`: what each column means",
        f"- `{MANIFEST}`: each model's spec and fingerprint, and what it read",
        "",
        "To repeat the analyses, run `inductdb import bundle` on this folder, and then",
        "`inductdb effects` or `inductdb evaluate`. Feature norms and weights are not included.",
    ]
    if credits:
        lines += ["", "It draws on:", "", *(f"- {credit}" for credit in credits)]
    return "\n".join(lines)
