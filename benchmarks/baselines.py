"""What InductDB is measured against."""

import math
import random
import subprocess
import time
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import table

from benchmarks.harness import timed
from inductdb.store.db.bulk import copy_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.embedded import INSTALL, PACKAGE


def bare_copy(db: Database, rows: int) -> float:
    """Seconds for a binary COPY of predictions into a table with only a primary key: best of 3."""
    columns = {"model": np.ones(rows, np.int32), "id": np.arange(rows), "score": np.ones(rows)}
    times = []
    for _ in range(3):
        db.execute(
            "CREATE TABLE bare (model int, id bigint, score float8, PRIMARY KEY (model, id))"
        )
        start = time.perf_counter()
        copy_numbers(db, table("bare"), columns)
        times.append(time.perf_counter() - start)
        db.execute("DROP TABLE bare")
    return min(times)


def bare_load(db: Database, file: Path) -> float:
    """Seconds to read a CSV file with pandas, and COPY its lines into a table with no index."""

    def load() -> None:
        pd.read_csv(file)
        with db.transaction(rollback=True):
            db.execute("CREATE TABLE bare (line text)")
            with db.connection.cursor().copy("COPY bare FROM STDIN") as copy:
                copy.write(file.read_bytes())

    return timed(load, 3)


def bare_dump(db: Database, tables: list[str], folder: Path, repeats: int = 3) -> float:
    """Seconds for psql to COPY some of the store's tables to a file."""
    copies = [f"\\copy store.{name} TO '{folder}/dump' CSV" for name in tables]
    return timed(lambda: _psql(db, copies), repeats)


def bare_dump_of(db: Database, file: Path) -> float:
    """The same for an export's very rows, from one table that has them ready."""
    columns = ", ".join(f'"{name}" text' for name in pd.read_csv(file, nrows=0))
    db.execute(f"CREATE UNLOGGED TABLE store.ready ({columns})")
    _psql(db, [f"\\copy store.ready FROM '{file}' CSV HEADER", "VACUUM store.ready"])
    seconds = bare_dump(db, ["ready"], file.parent, 1)
    db.execute("DROP TABLE store.ready")
    return seconds


def _psql(db: Database, commands: list[str]) -> None:
    psql = distribution(PACKAGE).locate_file(f"{INSTALL}/bin/psql")
    subprocess.run([psql, "--quiet", *(f"--command={c}" for c in commands), db.url], check=True)


def plain_accumulators(logits: np.ndarray) -> list[float]:
    """One choice among three, written as the formula reads."""
    chance, inputs, leads = random.Random(0), [], [0, 0, 0]
    for context in logits:
        e = [math.exp(0.5 * logit) for logit in context]
        inputs.append([max(0, (own - (sum(e) - own)) / sum(e)) for own in e])
    for _ in range(100):
        a = [0.0, 0.0, 0.0]
        for step in range(500):
            drive = chance.choice(inputs)
            pushes = [drive[i] - 0.6 * (sum(a) - a[i]) + chance.gauss(0, 0.2) for i in range(3)]
            a = [max(0, 0.94 * a[i] + 0.06 * pushes[i]) for i in range(3)]
            if step >= 100 and max(a) > 0:
                leads[a.index(max(a))] += 1
    return [lead / sum(leads) for lead in leads]
