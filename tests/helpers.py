import time
from pathlib import Path

import pandas as pd

from inductdb import store

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def arguments(*lines, **columns):
    """A table from lines such as `robin, crow -> raven`."""
    rows = [line.split(" -> ") for line in lines]
    return pd.DataFrame(rows, columns=["premises", "conclusion"]).assign(**columns)


def norms(**vectors):
    table = pd.DataFrame.from_dict(vectors, orient="index").add_prefix("feature ")
    return table.rename_axis("item")


def scores(db, stimulus_set, column="score"):
    query = f"SELECT {column} FROM scores WHERE stimulus_set = %s ORDER BY model, position"
    return db.column(query, [stimulus_set])


def count(db, table):
    return db.value(f"SELECT count(*) FROM {table}")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def settled(db):
    """The jobs' states, once none is open."""
    wait_for(lambda: not store.list_jobs(db)["state"].isin(["waiting", "running"]).any())
    return list(store.list_jobs(db)["state"])
