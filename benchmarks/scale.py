"""A full store against an empty one, and a second worker against the first."""

import os
import subprocess
import time
from functools import partial

import numpy as np

from benchmarks.baselines import bare_dump, bare_dump_of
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
from inductdb.store.entities.spaces.storing import add_matrix, write_vectors
from inductdb.store.jobs.leases import claim
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.routing import Needs

QUERY = "SELECT * FROM scores WHERE stimulus_set = 'small'"
AVERAGES = [
    "SELECT model_id, avg(score) FROM store.predictions GROUP BY model_id",
    "SELECT model, avg(score) FROM scores GROUP BY model",
]


def main() -> None:
    _full_store()
    _workers_and_responses()


def _full_store() -> None:
    with scratch_store() as (db, folder):
        names = invent_world(folder, 300)
        store.import_norms(db, folder / "norms.csv", "world")
        invent_arguments(folder / "small.csv", names, 1000, seed=1, rated=True)
        store.import_arguments(db, folder / "small.csv", "small")
        specs = [f"hybrid:k={k / 10}" for k in range(10)]
        workers.score(db, "small", specs)
        actions = {
            "query": lambda: store.sql(db, QUERY),
            "evaluate": lambda: store.evaluate(db, "small"),
        }
        empty = {name: timed(action, 5) for name, action in actions.items()}
        invent_arguments(folder / "big.csv", names, 2_000_000)
        store.import_arguments(db, folder / "big.csv", "big")
        row("score 20,000,000: seconds, MB", *run("score", "big", *(f"-m{spec}" for spec in specs)))
        for name, action in actions.items():
            full = timed(action, 5)
            row(
                f"{name} 1,000 rows by 10 models: empty store, full store, ratio",
                empty[name],
                full,
                full / empty[name],
            )
        bare, viewed = (timed(partial(store.sql, db, query)) for query in AVERAGES)
        row("each model's mean: bare table, `scores`, ratio", bare, viewed, viewed / bare)
        row("a bare COPY of them to a file", copy := bare_dump(db, ["predictions"], folder, 1))
        for format in ("parquet", "csv"):
            seconds, megabytes = run("export", "predictions", "--out", folder / f"all.{format}")
            row(f"export them to {format}: seconds, ratio, MB", seconds, seconds / copy, megabytes)
        copy = bare_dump_of(db, folder / "all.csv")
        row("a bare COPY of the CSV's own columns: seconds, ratio", copy, seconds / copy)


def _workers_and_responses() -> None:
    with scratch_store() as (db, folder):
        names = invent_world(folder, 300)
        store.import_norms(db, folder / "norms.csv", "world")
        store.import_categories(db, folder / "categories.csv", "world")
        store.generate(db, "similarity-context", "s", n=80_000)
        one, two = (_with_workers(db, count) for count in (1, 2))
        row("compute-bound job: one worker, two workers, ratio", one, two, one / two)
        row("database time of a batch of 16 vectors, in ms", 1000 * _batch_cost(db))
        times = []
        for rows in (300_000, 3_000_000):
            invent_responses(folder / "r.csv", 1000, rows)
            invent_arguments(folder / "s.csv", names, 1000)
            store.import_arguments(db, folder / "s.csv", f"r{rows}")
            times.append(
                timed(lambda rows=rows: store.import_responses(db, folder / "r.csv", f"r{rows}"))
            )
        row("import responses: 300,000, 3,000,000, ratio", *times, times[1] / times[0])


def _with_workers(db: store.Database, count: int) -> float:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [COMMAND, "worker", "--device", "cpu"]
    processes = [
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) for _ in range(count)
    ]
    for process in processes:
        process.stderr.readline()
    start = time.perf_counter()
    workers.score(db, "s", f"hybrid:k=0.{count},choice=accumulators", queue=True)
    while set(store.list_jobs(db)["state"]) != {"done"}:
        time.sleep(0.2)
    seconds = time.perf_counter() - start
    for process in processes:
        process.terminate()
        process.communicate()
    return seconds


def _batch_cost(db: store.Database, batches: int = 50) -> float:
    """Claiming a batch and storing its vectors of 8,000 features, with nothing computed."""
    logits = np.random.default_rng(0).normal(size=(16, 8000)).astype(np.float32)
    with db.transaction():
        matrix = add_matrix(db, "verifier", [str(n) for n in range(8000)])
        plan = Plan(db)
        for n in range(batches):
            plan.add(
                "vectors", "", 16, Needs(), matrix_id=matrix, items=[f"{n} {i}" for i in range(16)]
            )
        job = plan.submit("vectors", queue=False)

    def work() -> None:
        while lease := claim(db, "benchmark", 60, job):
            with lease.finishing(None):
                write_vectors(db, matrix, lease.batch.items, logits, lease.batch.id)

    return timed(work) / batches
