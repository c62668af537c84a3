"""The part of a report that shows which features a kind of property draws attention to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store.analysis.results import Results
from inductdb.store.browse.queries import find_sets
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.assets import Embedding
from inductdb.store.entities.spaces.space import Space
from inductdb.store.language.names import feature_text
from inductdb.store.reports.page import Exhibit, Section
from inductdb.workers.backends.embeddings import Relevance
from inductdb.workers.backends.machine import has_torch

NEAREST, MOST_KINDS = 15, 6


def property_sections(
    db: Database, sets: str | Sequence[str], space: str | None = None
) -> list[Section]:
    """For sets with worded properties: by the covariate `property type`, or else one by one."""
    worded = [Results(db, entry) for entry in find_sets(db, sets) if entry.details["worded"]]
    if not (worded and all(catalogue.default_name(db, kind) for kind in ("embedding", "space"))):
        return []
    embedding, features = Embedding.open(db), Space.open(db, space)
    if features.kind == "similarities" or not (
        has_torch() or "words.json" in embedding.entry.details["files"]
    ):
        return []
    relevance, exhibits = Relevance(embedding, features), []
    names = np.array([feature_text(feature) for feature in features.features])
    for results in worded:
        kinds = (
            results.column("property type") if results.has_column("property type") else "property"
        )
        nearest = {}
        for kind, properties in list(results.rows.groupby(kinds)["property"].unique().items())[
            :MOST_KINDS
        ]:
            cosines = [
                c
                for text in pd.Series(properties).dropna()
                if (c := relevance.of(text)) is not None
            ]
            if cosines:
                nearest[kind] = names[np.argsort(-np.mean(cosines, axis=0))[:NEAREST]]
        exhibits.append(Exhibit(results.entry.name, pd.DataFrame(nearest)))
    text = (
        f"The features of {features.entry.name} with the greatest mean cosine, by "
        f"{embedding.entry.name}."
    )
    return [Section("Features nearest to the properties", text, exhibits)]
