"""A scratch store, invented data, and a table of timings."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from inductdb import store

COMMAND = Path(sys.executable).with_name("inductdb")


@contextmanager
def scratch_store() -> Iterator[tuple[store.Database, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("INDUCTDB_URL", None)
        os.environ["INDUCTDB_HOME"] = folder
        db = store.connect()
        try:
            yield db, Path(folder)
        finally:
            db.close()
            assert db.server
            db.server.stop()


def timed(action: Callable[[], object], repeats: int = 1) -> float:
    """Seconds, at best."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    # A child starts out with its parent's peak, so a small process in between measures it.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        " subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        " print(time.perf_counter() - start, resource.getrusage(-1).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", watcher, str(COMMAND), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    seconds, megabytes = map(float, result.stdout.split())
    return seconds, megabytes


def row(*cells: object) -> None:
    texts = (
        (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}") if isinstance(cell, float) else cell
        for cell in cells
    )
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def invent_world(folder: Path, items: int, features: int = 2000, categories: int = 10) -> list[str]:
    """Write `norms.csv` and `categories.csv`, and return the items."""
    random, names = np.random.default_rng(items), [f"item {n}" for n in range(items)]
    kind = np.arange(items) % categories
    chances = random.beta(0.2, 1.5, (categories, features))[kind]
    norms = pd.DataFrame(random.binomial(4, chances), names).add_prefix("has feature ")
    norms.rename_axis("item").to_csv(folder / "norms.csv")
    taxonomy = {
        "item": names,
        "category": [f"kind {k}" for k in kind],
        "domain": [f"domain {k % 2}" for k in kind],
    }
    pd.DataFrame(taxonomy).assign(typicality=random.random(items)).to_csv(
        folder / "categories.csv", index=False
    )
    return names


def invent_arguments(
    path: Path, names: list[str], rows: int, seed: int = 0, rated: bool = False
) -> None:
    """Distinct two-premise arguments over the whole world."""
    random = np.random.default_rng(seed)
    places = np.unravel_index(random.choice(len(names) ** 3, rows, replace=False), [len(names)] * 3)
    words = pd.array(names, "str")
    table = pd.DataFrame(
        dict(zip(["premise 1", "premise 2", "conclusion"], map(words.take, places), strict=True))
    )
    if rated:
        table = table.assign(
            rating=random.integers(100, size=rows), group=np.resize(["high", "low"], rows)
        )
    table.to_csv(path, index=False)


def invent_responses(path: Path, stimuli: int, rows: int) -> None:
    random = np.random.default_rng(rows)
    ids = random.integers(stimuli, size=rows)
    table = pd.DataFrame(
        {
            "participant": np.arange(rows) // 100,
            "id": ids,
            "value": ids % 50 + random.integers(50, size=rows),
        }
    )
    table.to_csv(path, index=False)
