"""A million rows through each main path, against a bare COPY of as many."""

import subprocess
import sys

from benchmarks.baselines import bare_copy
from benchmarks.harness import (
    invent_arguments,
    invent_responses,
    invent_world,
    row,
    run,
    scratch_store,
    timed,
)
from inductdb import store, workers

ROWS = 1_000_000


def main() -> None:
    typer = timed(lambda: subprocess.run([sys.executable, "-c", "import typer"]), 10)
    row("`--help`, in times `import typer`", min(run("--help")[0] for _ in range(10)) / typer)
    for items in (300, 2000):
        with scratch_store() as (db, folder):
            names = invent_world(folder, items, categories=10 if items == 300 else 4)
            store.import_norms(db, folder / "norms.csv", "world")
            store.import_categories(db, folder / "categories.csv", "world")
            invent_arguments(folder / "arguments.csv", names, ROWS)
            invent_responses(folder / "responses.csv", 1000, ROWS)
            copy = bare_copy(db, ROWS)
            row(f"**{items:,} items**: bare COPY", copy)

            def measure(label: str, *command: object, copy: float = copy) -> None:
                seconds, megabytes = run(*command)
                row(label, seconds, seconds / copy, megabytes)

            measure(
                "import arguments", "import", "arguments", folder / "arguments.csv", "--name", "big"
            )
            for kind in ("overlap", "scm", "context"):
                measure(f"score, {kind}", "score", "big", "-m", kind)
                store.withdraw(db, "model", f"{kind}:space=world")
                db.execute("VACUUM FULL store.predictions")
                seconds = timed(lambda db=db, kind=kind: workers.score(db, "big", kind))
                row(f"score, {kind}, from Python", seconds, seconds / copy)
            measure("score again, with nothing missing", "score", "big", "-m", "overlap")
            measure(
                "import responses", "import", "responses", folder / "responses.csv", "--set", "big"
            )
            if items == 2000:
                measure(
                    "generate", "generate", "monotonicity-specific", "--name", "made", "--n", ROWS
                )
