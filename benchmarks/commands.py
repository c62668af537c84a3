"""Each command that does real work, on a usual input and on one ten times as large."""

import math
import subprocess
import time
from functools import partial

import pandas as pd

from benchmarks.harness import (
    COMMAND,
    invent_arguments,
    invent_responses,
    invent_world,
    row,
    run,
    scratch_store,
    timed,
)
from inductdb import store, workers

QUERY = "SELECT model, corr(score, human) FROM scores WHERE stimulus_set = 's' GROUP BY model"


def measure(scale: int) -> dict[str, list[float]]:
    """For each command its seconds, and those of its Python call on a second store."""
    times: dict[str, list[float]] = {}
    items, rows = 200 * scale, 10_000 * scale
    for interface in ("command", "python"):
        with scratch_store() as (db, f):
            names = invent_world(f, items)
            invent_arguments(f / "s.csv", names, rows, rated=True)
            invent_responses(f / "responses.csv", rows, 10 * rows)
            pd.DataFrame({"id": range(rows), "theirs": range(rows)}).to_csv(f / "theirs.csv")
            pd.DataFrame({"item": names, "alias": [f"the {n}" for n in names]}).to_csv(
                f / "aliases.csv"
            )
            pairs = pd.read_csv(f / "s.csv").iloc[:, :2].set_axis(["item 1", "item 2"], axis=1)
            pairs.drop_duplicates().assign(value=0.5).to_csv(f / "pairs.csv")
            models, both = ["overlap", "scm"], "-m overlap -m scm"
            steps = {
                f"import norms {f}/norms.csv --name w": (store.import_norms, f / "norms.csv", "w"),
                f"import categories {f}/categories.csv --name w": (
                    store.import_categories,
                    f / "categories.csv",
                    "w",
                ),
                f"import aliases {f}/aliases.csv --space w": (
                    store.import_aliases,
                    f / "aliases.csv",
                    "w",
                ),
                f"import similarities {f}/pairs.csv --name p": (
                    store.import_similarities,
                    f / "pairs.csv",
                    "p",
                ),
                f"import arguments {f}/s.csv --name s": (store.import_arguments, f / "s.csv", "s"),
                f"import responses {f}/responses.csv --set s": (
                    store.import_responses,
                    f / "responses.csv",
                    "s",
                ),
                f"import predictions {f}/theirs.csv --set s": (
                    store.import_predictions,
                    f / "theirs.csv",
                    "s",
                ),
                f"generate similarity --name g --n {300 * scale}": (
                    store.generate,
                    "similarity",
                    "g",
                    {"n": 300 * scale},
                ),
                f"score s g {both}": (workers.score, ["s", "g"], models),
                "judge item_1->item_2 --explain": (
                    workers.judge,
                    "item 1 -> item 2",
                    {"explain": 10},
                ),
                "evaluate s": (store.evaluate, "s"),
                "effects s": (store.effects, "s"),
                f"report s --out {f}/r.html": (store.report, "s", f / "r.html"),
                "fit s g -m hybrid --name fitted-k": (
                    workers.fit,
                    ["s", "g"],
                    "hybrid",
                    "fitted-k",
                ),
                f"design {both} --name d --candidates {20 * rows}": (
                    workers.design,
                    models,
                    "d",
                    {"candidates": 20 * rows},
                ),
                f"train isc-ci --name n --networks 1 --episodes {5 * rows}": (
                    workers.train_isc_ci,
                    "n",
                    {"networks": 1, "episodes": 5 * rows},
                ),
                f"export predictions s --out {f}/o.csv": (
                    store.export,
                    "predictions",
                    "s",
                    f / "o.csv",
                ),
                f"export arguments s --out {f}/o.xlsx": (
                    store.export,
                    "arguments",
                    "s",
                    f / "o.xlsx",
                ),
                f"export responses s --out {f}/o.parquet": (
                    store.export,
                    "responses",
                    "s",
                    f / "o.parquet",
                ),
                f"export vectors w --out {f}/o.csv": (store.export, "vectors", "w", f / "o.csv"),
                f"export experiment g --out {f}/o.html": (
                    store.export_experiment,
                    "g",
                    f / "o.html",
                ),
                "sql QUERY": (store.sql, QUERY),
                "show item_1": (store.show, "item 1"),
                f"db backup {f}/backup": (store.backup, f / "backup"),
                "remove set s --yes": (store.remove, "set", "s"),
            }
            for line, (call, *given) in steps.items():
                words = [QUERY if word == "QUERY" else word for word in line.split()]
                options = given.pop() if isinstance(given[-1], dict) else {}
                grouped = words[0] in ("import", "export", "train", "db", "remove")
                action = (
                    partial(run, *words)
                    if interface == "command"
                    else partial(call, db, *given, **options)
                )
                times.setdefault(" ".join(words[: 1 + grouped]), []).append(timed(action))
            if interface == "command":
                times["score --queue, until a worker is done"] = [_queued(db), math.nan]
            with scratch_store() as (empty, _):
                restore = (
                    partial(run, "db", "restore")
                    if interface == "command"
                    else partial(store.restore, empty)
                )
                times.setdefault("db restore", []).append(timed(partial(restore, f / "backup")))
    return times


def _queued(db: store.Database) -> float:
    store.import_arguments(db, db.server.folder.parent / "s.csv", "again")
    with subprocess.Popen([COMMAND, "worker", "--device", "cpu"], stderr=subprocess.PIPE) as worker:
        worker.stderr.readline()
        start = time.perf_counter()
        run("score", "again", "-m", "projection", "-m", "scm:alpha=0.4", "--queue")
        while set(store.list_jobs(db)["state"]) != {"done"}:
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        worker.terminate()
    return seconds


def main() -> None:
    usual, large = measure(1), measure(10)
    for name in usual:
        row(f"`{name}`", *usual[name], *large[name], large[name][0] / usual[name][0])
