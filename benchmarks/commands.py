"""Each command that does real work, on a usual input and on one ten times as large."""

import math
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baselines import bare_dump, bare_load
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
TWO, BOTH = ["overlap", "scm"], "-m overlap -m scm"
WITH_SUBCOMMANDS = ("import", "export", "train", "db", "remove", "study")
Step = tuple[str, Callable[[], object], str]
"""A command, its Python call, and the data that it handles, which its baseline only moves."""


def steps(db: store.Database, f: Path, rows: int) -> list[Step]:
    """In an order that works. A file is loaded by the baseline, and tables are dumped."""

    def importing(kind: str, option: str, name: str) -> Step:
        call = partial(getattr(store, f"import_{kind}"), db, f / f"{kind}.csv", name)
        return f"import {kind} {f}/{kind}.csv {option} {name}", call, f"{kind}.csv"

    def exporting(what: str, name: str, format: str, tables: str) -> Step:
        out = f / f"out.{format}"
        return (
            f"export {what} {name} --out {out}",
            partial(store.export, db, what, name, out),
            tables,
        )

    stimuli, made, many = "set_rows arguments", 3 * rows // 100, 20 * rows
    scored = f"{stimuli} predictions"
    study = f"{scored} set_responses"
    return [
        importing("norms", "--name", "w"),
        importing("categories", "--name", "w"),
        importing("aliases", "--space", "w"),
        importing("similarities", "--name", "p"),
        (
            f"import vectors {f}/vectors.csv --name v",
            lambda: workers.import_vectors(db, f / "vectors.csv", "v"),
            "vectors.csv",
        ),
        (
            f"import embedding {f}/embedding.csv --name e",
            lambda: workers.import_embedding(db, f / "embedding.csv", "e"),
            "embedding.csv",
        ),
        ("join w v --name j", lambda: workers.join(db, ["w", "v"], "j"), "vectors"),
        importing("arguments", "--name", "s"),
        importing("responses", "--set", "s"),
        importing("predictions", "--set", "s"),
        (
            f"generate similarity --name g --n {made}",
            lambda: store.generate(db, "similarity", "g", n=made),
            "vectors",
        ),
        (f"score s g {BOTH}", lambda: workers.score(db, ["s", "g"], TWO), f"{scored} vectors"),
        (
            "judge item_1->item_2 --explain",
            lambda: workers.judge(db, "item 1 -> item 2", explain=True),
            "vectors",
        ),
        ("evaluate s", lambda: store.evaluate(db, "s"), study),
        ("effects s", lambda: store.effects(db, "s"), study),
        (f"report s --out {f}/r.html", lambda: store.report(db, "s", f / "r.html"), study),
        (f"leaderboard s {BOTH}", lambda: workers.leaderboard(db, TWO, sets="s"), study),
        (
            "fit s g -m hybrid --name k",
            lambda: workers.fit(db, ["s", "g"], "hybrid", "k"),
            f"{study} vectors",
        ),
        (
            f"design {BOTH} --name d --candidates {many}",
            lambda: workers.design(db, TWO, "d", candidates=many),
            "vectors",
        ),
        (
            f"train isc-ci --name n --networks 1 --episodes {rows}",
            lambda: workers.train_isc_ci(db, "n", networks=1, episodes=rows),
            "vectors",
        ),
        exporting("predictions", "s", "csv", scored),
        exporting("arguments", "s", "xlsx", stimuli),
        exporting("responses", "s", "parquet", "set_responses"),
        exporting("vectors", "w", "csv", "vectors"),
        (
            f"export long s --out {f}/long.csv",
            lambda: store.write_table(store.long_table(db, "s"), f / "long.csv"),
            study,
        ),
        (
            f"export bundle s --out {f}/bundle",
            lambda: store.export_bundle(db, "s", f / "bundle"),
            study,
        ),
        (
            f"export experiment g --out {f}/o.html",
            lambda: store.export_experiment(db, "g", f / "o.html"),
            "vectors",
        ),
        (f"study create {f}/t.toml", lambda: store.create_study(db, f / "t.toml"), "vectors"),
        ("exclude 1 --set s", lambda: store.exclude(db, "s", "1"), "set_responses"),
        ("list sets", lambda: store.stored(db, "sets"), "set_responses"),
        (f"sql {shlex.quote(QUERY)}", lambda: store.sql(db, QUERY), study),
        ("show item_1", lambda: store.show(db, "item 1"), "vectors"),
        (f"db backup {f}/backup", lambda: store.backup(db, f / "backup"), f"{study} vectors"),
        (
            f"import bundle {f}/bundle --prefix b",
            lambda: store.import_bundle(db, f / "bundle", prefix="b"),
            "responses.csv",
        ),
        ("remove set s --yes", lambda: store.remove(db, "set", "s"), "set_rows set_responses"),
        ("withdraw space w --yes", lambda: store.withdraw(db, "space", "w"), "predictions"),
    ]


def measure(
    scale: int, baselines: dict[str, float] | None = None, ways: Sequence[bool] = (False, True)
) -> dict[str, list[float]]:
    """For each command its seconds, and those of its Python call on a second store."""
    times: dict[str, list[float]] = {}
    for from_python in ways:
        with scratch_store() as (db, f):
            _invent(f, 200 * scale, rows := 10_000 * scale)
            for line, call, data in steps(db, f, rows):
                words = shlex.split(line)
                name = " ".join(words[: 2 if words[0] in WITH_SUBCOMMANDS else 1])
                times.setdefault(name, []).append(
                    timed(call if from_python else partial(run, *words))
                )
                if from_python and baselines is not None:
                    is_file = data.endswith(".csv")
                    baselines[name] = (
                        bare_load(db, f / data) if is_file else bare_dump(db, data.split(), f)
                    )
            if not from_python:
                times["score --queue, until a worker is done"] = [_queued(db), math.nan]
            with scratch_store() as (empty, _):
                restore = (
                    partial(store.restore, empty) if from_python else partial(run, "db", "restore")
                )
                times.setdefault("db restore", []).append(timed(partial(restore, f / "backup")))
    return times


def _invent(f: Path, items: int, rows: int) -> None:
    names = invent_world(f, items)
    invent_arguments(f / "arguments.csv", names, rows, rated=True)
    invent_responses(f / "responses.csv", rows, 10 * rows)
    pd.DataFrame({"id": range(rows), "theirs": range(rows)}).to_csv(f / "predictions.csv")
    pd.DataFrame({"item": names, "alias": [f"the {n}" for n in names]}).to_csv(f / "aliases.csv")
    vectors = pd.DataFrame(np.random.default_rng(0).random((items, 300)).round(4), names)
    vectors.add_prefix("d").rename_axis("item").to_csv(f / "vectors.csv")
    words = pd.concat([vectors] * 10, ignore_index=True).rename("word{}".format)
    words.to_csv(f / "embedding.csv", sep=" ", header=False)
    (f / "t.toml").write_text('sets = "g"\ntrials = 40')
    pairs = pd.read_csv(f / "arguments.csv").iloc[:, :2].set_axis(["item 1", "item 2"], axis=1)
    pairs.drop_duplicates().assign(value=0.5).to_csv(f / "similarities.csv")


def _queued(db: store.Database) -> float:
    store.import_arguments(db, db.server.folder.parent / "arguments.csv", "again")
    with subprocess.Popen([COMMAND, "worker", "--device", "cpu"], stderr=subprocess.PIPE) as worker:
        worker.stderr.readline()
        start = time.perf_counter()
        run("score", "again", "-m", "projection", "-m", "scm:alpha=0.4", "--queue")
        while store.list_jobs(db)["state"].isin(["waiting", "running"]).any():
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        worker.terminate()
    return seconds


def _of_one_size() -> None:
    """`import dataset` reads `INDUCTDB_DATA`, or else its time has the downloads in it."""
    with scratch_store() as (db, f):
        seconds, _ = run("import", "dataset", *store.list_datasets()["dataset"])
        everything = "set_rows arguments set_responses imported_scores vectors".split()
        row(
            "`import dataset`, all", seconds, "", "", "", "", seconds / bare_dump(db, everything, f)
        )
        seconds, _ = run("demo", "--out", f / "demo")
    start = time.perf_counter()
    with scratch_store():
        row("`demo`", seconds, "", "", "", "", seconds / (time.perf_counter() - start))


def main() -> None:
    usual, large = measure(1), measure(10, baselines := {})
    for scale, times in (1, usual), (10, large):  # Each Python call is the better of two.
        for name, (again,) in measure(scale, ways=[True]).items():
            times[name][1] = min(times[name][1], again)
    baselines["db restore"] = baselines["db backup"]
    baselines["score --queue, until a worker is done"] = baselines["score"]
    for name, (command, call) in large.items():
        own, before = (command, usual[name][0]) if math.isnan(call) else (call, usual[name][1])
        row(f"`{name}`", *usual[name], command, call, own / before, own / baselines[name])
    _of_one_size()
