"""The leaderboard on the public data, the weights of `cues`, and the speed of it and `bayes`."""

import numpy as np
import pandas as pd

from benchmarks.harness import row, run, scratch_store, timed
from inductdb import store, workers
from inductdb.store.analysis.cross_validation import within_study
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.splitting import folds_of
from inductdb.store.arrays import unit_rows
from inductdb.store.entities.sets import find_sets
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.workers.backends.machine import Machine
from inductdb.workers.modelling.model import Training
from inductdb.workers.models.bayes import DRAWS
from inductdb.workers.models.cues import STUDIES
from inductdb.workers.operations.left_out import Refit

ARGUMENTS, PLAINLY = 100_000, 200
MEANS = {"pairs": "han2024-pairs", "five": "isc-ci-ratings", "seven": "bhatia2023-ratings"}


def main() -> None:
    with scratch_store() as (db, folder):
        store.import_dataset(db, store.list_datasets()["dataset"])
        workers.train_completion(db)
        workers.leaderboard(db, "focus")
        for scores in ("missing", "stored"):
            seconds, megabytes = run("leaderboard", "--out", folder / "board.csv")
            row(f"leaderboard with scores {scores}: seconds, MB", seconds, megabytes)
        board(pd.read_csv(folder / "board.csv"))
        weights(db)
        speed(db)


def board(table: pd.DataFrame) -> None:
    row("Model", "Share", "Interval", "p", "Coverage", *MEANS, "Effects")
    for model, rows in table.groupby("model", sort=False):
        top, r = rows.iloc[0], rows.set_index("study")["r"]
        row(
            model,
            f"{top.share:.2f}",
            f"{top.ci_low:.2f} to {top.ci_high:.2f}",
            f"{top.p_vs_leader:.3f}",
            f"{top.coverage:.2f}",
            *(f"{r.filter(like=name).mean():.3f}" for name in MEANS.values()),
            f"{top.effects_shown:.0f} of {top.effects_tested:.0f}",
        )


def weights(db: store.Database) -> None:
    sets = [Results(db, entry) for entry in find_sets(db, STUDIES)]
    others = folds_of(sets[-1:], (), str)
    refit = Refit(
        sets,
        Training(STUDIES),
        "cues:space=completion",
        others,
        np.zeros(len(others.keys), bool),
        Machine(),
    )
    row("cues, fitted on all", refit.blend.described(refit.search.optimum(refit.data.folds)))
    (pairs,) = (fold for fold in refit.data.folds if fold.stimulus_set == MEANS["pairs"])
    in_fifths = within_study(refit.data, refit.data.folds, pairs, refit.scores)
    row("r on the pairs, with each fifth of them left out", pairs.fit(in_fifths))


def speed(db: store.Database) -> None:
    """Against a mask over as many draws, for one argument after another."""
    space, random = open_space(db), np.random.default_rng(0)
    names = np.array(space.items())
    drawn = np.argsort(random.random((ARGUMENTS, len(names))), axis=1)[:, :4]
    counts = random.choice([1, 2, 3], ARGUMENTS, p=[0.1, 0.3, 0.6])
    premises = ["; ".join(names[own[1 : n + 1]]) for own, n in zip(drawn, counts, strict=True)]
    store.import_arguments(
        db, pd.DataFrame({"premises": premises, "conclusion": names[drawn[:, 0]]}), "big"
    )

    units = unit_rows(space.values(list(names)))
    root = np.linalg.cholesky(0.9 * units @ units.T + 0.1 * np.eye(len(names), dtype=np.float32))
    has = root @ random.standard_normal((len(names), DRAWS), np.float32) > 0

    def plainly() -> None:
        for own, n in zip(drawn[:PLAINLY], counts, strict=False):
            fitting = has[own[1 : n + 1]].all(axis=0)
            _ = np.count_nonzero(fitting & has[own[0]]) / np.count_nonzero(fitting)

    plain = timed(plainly) * ARGUMENTS / PLAINLY
    row(f"{ARGUMENTS:,} arguments, plain sampling", plain)
    for spec in (
        "bayes",
        "bayes:sampling=strong",
        "bayes:space=completion",
        "cues",
        "cues:space=completion",
    ):
        seconds, megabytes = run("score", "big", "-m", spec)
        row(f"{spec}: seconds, times as fast, MB", seconds, plain / seconds, megabytes)
