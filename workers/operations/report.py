"""A report, with a part on which features each kind of property draws attention to."""

from pathlib import Path

import numpy as np
import pandas as pd

from inductdb.store.analysis.evaluation import Names
from inductdb.store.analysis.results import Results
from inductdb.store.arrays import Floats
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.assets import Embedding
from inductdb.store.entities.sets import find_sets
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.language.names import feature_text
from inductdb.store.reports import sets as set_reports
from inductdb.store.reports.page import Exhibit, Section
from inductdb.workers.backends.embeddings import Relevance, can_encode, load_relevance

NEAREST, MOST_KINDS = 15, 6


def report(
    db: Database,
    sets: Names,
    out: str | Path,
    *,
    by: Names = (),
    models: Names = (),
    title: str = "InductDB report",
    figures: str | None = None,
    tables: str | None = None,
) -> Path:
    """Write one HTML page on some `sets` to the file `out`, with their `property_sections`.

    `by`, `models`, `title`, `figures` and `tables` are as for `store.report`. Returns the path.
    """
    extra = property_sections(db, sets)
    return set_reports.report(
        db,
        sets,
        out,
        by=by,
        models=models,
        title=title,
        figures=figures,
        tables=tables,
        extra=extra,
    )


def property_sections(db: Database, sets: Names, space: str | None = None) -> list[Section]:
    """The features of a `space` that are nearest to the worded properties of some `sets`.

    Properties are grouped by the covariate `property type`, or else taken one by one. Returns what
    `store.report` takes as `extra`: nothing, unless the store has an embedding that can run here.
    """
    worded = [Results(db, entry) for entry in find_sets(db, sets) if entry.details["worded"]]
    if not (worded and all(catalogue.default_name(db, kind) for kind in ("embedding", "space"))):
        return []
    embedding, features = Embedding.open(db), open_space(db, space)
    if not (features.has_features and features.worded.any() and can_encode(embedding)):
        return []
    relevance = load_relevance(embedding, features)
    names = np.array([feature_text(feature) for feature in features.features])
    caption = (
        f"The features of {features.entry.name} with the greatest mean cosine, by "
        f"{embedding.entry.name}."
    )
    exhibits = [Exhibit(r.entry.name, _nearest(r, relevance, names), caption) for r in worded]
    return [Section("Features nearest to the properties", exhibits=exhibits)]


def _nearest(results: Results, relevance: Relevance, features: np.ndarray) -> pd.DataFrame:
    """A column of features for each kind of property."""
    kind = results.column("property type") if results.has_column("property type") else "property"
    nearest = {}
    for name, properties in (
        results.rows.groupby(kind)["property"].unique().head(MOST_KINDS).items()
    ):
        found = [relevance.of(text) for text in pd.Series(properties).dropna()]
        if cosines := [row for row in found if row is not None]:
            closeness: Floats = np.mean(cosines, axis=0)
            nearest[name] = features[(-closeness).argsort()[:NEAREST]]
    return pd.DataFrame(nearest)
