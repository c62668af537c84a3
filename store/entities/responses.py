"""People's answers to one version of a set."""

import numpy as np
import pandas as pd
from sqlalchemy import select

from inductdb.store.db.bulk import read_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.db.statements import among

RESPONSE_TYPES: dict[str, type] = {
    "position": np.int32,
    "participant": np.int64,
    "repeat": np.int32,
    "value": np.float64,
    "option": np.int16,
    "excluded": np.bool_,
}


def stored_responses(db: Database, entry_id: int, people: list[int]) -> pd.DataFrame:
    """All that these people answered, with the columns of `RESPONSE_TYPES`."""
    query = select(SET_RESPONSES).filter_by(entry_id=entry_id)
    return read_numbers(db, RESPONSE_TYPES, query.where(among(SET_RESPONSES.c.participant, people)))
