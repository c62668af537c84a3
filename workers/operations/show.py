"""The details of a name, where an item's vector may have to be computed first."""

import pandas as pd

from inductdb.store.browse import inventory
from inductdb.store.db.database import Database
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import NoVectorError
from inductdb.store.language.names import fold
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors


def show(db: Database, name: str, *, space: str | None = None, top: int = 10) -> pd.DataFrame:
    """As `store.show`, with its `name`, `space` and `top`, but a missing vector is computed."""
    try:
        return inventory.show(db, name, space=space, top=top)
    except NoVectorError:
        opened = open_space(db, space)
        ensure_vectors(db, [(opened, [opened.vocabulary().match(fold(name))])], Machine())
        return inventory.show(db, name, space=space, top=top)
