"""What a bundle says of its sets beyond their tables. It is the file `inductdb.json`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from inductdb.store.errors import InputError

MANIFEST = "inductdb.json"
DataFile = Annotated[str, Field(pattern=r"^data/[A-Za-z0-9_-]+\.csv$")]


class Source(BaseModel):
    """A space, taxonomy or fit that a model read. Its content is not in the bundle."""

    kind: str
    name: str
    digest: str
    citation: str | None = None
    terms: str | None = None
    parts: list[tuple[str, float]] | None = None
    """Of a fit, each spec and its weight."""


class BundledModel(BaseModel):
    spec: str | None = None
    fingerprint: str
    sources: list[Source] = []
    spaces: list[str] = []
    caveats: list[str] = []


class SimilaritySplit(BaseModel):
    space: str
    similar: dict[str, bool]


class BundledSet(BaseModel):
    name: str
    version: int
    stimuli: DataFile
    responses: DataFile | None = None
    predictions: DataFile | None = None
    factors: dict[str, str] = {}
    """From each factor to its column of responses."""
    models: dict[str, BundledModel] = {}
    citation: str | None = None
    terms: str | None = None
    by: str | None = None
    split_by: str | None = None
    similarity_split: SimilaritySplit | None = None

    @property
    def files(self) -> list[str]:
        return [file for file in (self.stimuli, self.responses, self.predictions) if file]


class Manifest(BaseModel):
    format: Literal[1] = 1
    sets: list[BundledSet]


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except OSError:
        raise InputError(
            f"{folder} has no {MANIFEST}. Name the folder that `export bundle` wrote, unzipped."
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"Cannot read {folder / MANIFEST}, at {'.'.join(map(str, first['loc'])) or 'its start'}"
            f": {first['msg']}. It is damaged, or a newer InductDB wrote it."
        ) from None
