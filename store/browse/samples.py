"""The first rows of what an import has stored, to show how its file was read."""

import pandas as pd

from inductdb.store.browse.rows import set_rows
from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry

ROWS = 8
SAMPLES = {
    "responses": """
        SELECT id, participant, value, nullif(factors::text, '{}') AS factors, rt, trial, excluded
        FROM response_history WHERE (stimulus_set, set_version) = (%(name)s, %(version)s)""",
    "predictions": """
        SELECT id, premises, conclusion, model, score FROM store.row_scores
        WHERE entry_id = %(id)s AND imported AND model_current""",
    "categories": "SELECT item, category, typicality FROM categories WHERE taxonomy = %(name)s",
    "norms": """
        SELECT item, feature, value FROM item_features WHERE space = %(name)s AND value <> 0""",
}
SAMPLES["similarities"] = SAMPLES["norms"].replace("item, feature,", "item, feature AS other,")


def sample(db: Database, what: str, entry: Entry) -> pd.DataFrame:
    """`what` is the importer's kind of file."""
    if what == "arguments":
        return set_rows(db, entry.pinned_name, count=ROWS)
    names = {"id": entry.id, "name": entry.name, "version": entry.version}
    return frame(db, f"{SAMPLES[what]} LIMIT {ROWS}", names)
