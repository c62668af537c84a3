"""A lab's own study: the time of its analyses, what they recover, and planned power."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baselines import bare_copy
from benchmarks.harness import invent_arguments, invent_world, row, run, scratch_store, timed
from benchmarks.people import lmer_test
from inductdb import store, workers
from inductdb.store.analysis.people import effect_in_people, levels_differ
from tests.simulated import one_sided, store_study, study

PEOPLE, ROWS, STUDIES = 200, 100, 1000
SDS = {"participant_sd": 0.7, "slope_sd": 0.4, "argument_sd": 0.5, "noise_sd": 1.0}


def main() -> None:
    with scratch_store() as (db, folder):
        names = invent_world(folder, 300)
        store.import_norms(db, folder / "norms.csv", "world")
        store.import_categories(db, folder / "categories.csv", "world")
        against_lme4(db, folder)
        by_participant(db)
        importing(db, folder, names)
        planned_power(db)


def against_lme4(db: store.Database, folder: Path) -> None:
    answers = study(0, PEOPLE, ROWS // 2, 0.3)
    store_study(db, answers, "timed")
    theirs = lmer_test([answers] * 3, between=False)[:, 1].min()
    row("lmerTest, 200 people by 100 arguments", theirs)
    for label, seconds in {
        "the test alone": timed(lambda: effect_in_people(answers), 3),
        "`store.effects`": timed(lambda: store.effects(db, "timed"), 3),
        "`inductdb effects`": min(run("effects", "timed")[0] for _ in range(3)),
        "`inductdb plan`": run("plan", "timed")[0],
        "`inductdb export long`": run("export", "long", "timed", "--out", folder / "long.csv")[0],
    }.items():
        row(label, seconds, seconds / theirs)


def by_participant(db: store.Database) -> None:
    """Each person is SCM with an alpha of their own, plus noise."""
    store.generate(db, "diversity-specific", "rated", n=ROWS)
    workers.score(db, "rated", ["scm:alpha=0", "scm:alpha=1"])
    scores = store.table(db, "predictions", "rated")
    ends = scores.pivot(index="position", columns="model", values="score").to_numpy()
    random = np.random.default_rng(0)
    alphas = random.random(PEOPLE)
    values = np.column_stack([1 - alphas, alphas]) @ ends.T
    values += random.normal(0, 0.5, values.shape) * values.std(axis=1, keepdims=True)
    person, item = np.divmod(np.arange(values.size), ROWS)
    answers = {"participant": person, "id": item, "value": values.ravel(), "rt": person}
    store.import_responses(db, pd.DataFrame(answers), "rated")
    query = "SELECT participant FROM responses WHERE stimulus_set = 'rated' GROUP BY 1"
    order = store.sql(db, f"{query} ORDER BY min(rt)")["participant"]
    fits = workers.fit(db, "rated", "scm", by="participant").set_index("participant").loc[order]
    covered = (fits["alpha_low"] <= alphas) & (alphas <= fits["alpha_high"])
    row("r of fitted and true alpha", np.corrcoef(fits["alpha"], alphas)[0, 1])
    row("share of intervals that hold it", covered.mean())
    for models in (["scm"], ["scm", "overlap", "context", "hybrid"]):
        options = [word for model in models for word in ("-m", model)]
        seconds, _ = run("fit", "rated", *options, "--by", "participant")
        row(f"`inductdb fit --by participant`, {', '.join(models)}", seconds)
    row("`inductdb evaluate --by participant`", run("evaluate", "rated", "--by", "participant")[0])


def importing(db: store.Database, folder: Path, names: list[str]) -> None:
    invent_arguments(folder / "arguments.csv", names, 1000)
    for rows in (100_000, 1_000_000):
        random, (person, trial) = np.random.default_rng(rows), np.divmod(np.arange(rows), 100)
        answers = {
            "participant": person,
            "story": np.array(["ecology", "anatomy"])[person % 2],
            "block": trial // 25,
            "trial": trial,
            "id": (person * 7 + trial * 9) % 1000,
            "value": random.integers(101, size=rows),
            "rt": random.integers(300, 9000, rows),
        }
        pd.DataFrame(answers).to_csv(path := folder / "answers.csv", index=False)
        sets = [f"study{rows}-{n}" for n in range(6)]
        for name in sets:
            store.import_arguments(db, folder / "arguments.csv", name)
        bare = bare_copy(db, rows) + timed(partial(pd.read_csv, path), 3)
        options = ["--factor", "story", "--factor", "block", "--scale", 0, 100]
        seconds = min(run("import", "responses", path, "--set", s, *options)[0] for s in sets[:3])
        row(f"`import responses`, {rows:,} with factors", seconds, seconds / bare)
        call = partial(store.import_responses, db, path, factors=["story", "block"], scale=(0, 100))
        seconds = min(timed(partial(call, name)) for name in sets[3:])
        row("the same from Python", seconds, seconds / bare)
    bundle = folder / "bundle"
    for words in (
        ("export", "long", sets[0], "--out", folder / "long.csv"),
        ("export", "bundle", sets[0], "--out", bundle),
        ("import", "bundle", bundle, "--prefix", "again"),
    ):
        seconds, _ = run(*words)
        row(f"`{words[0]} {words[1]}`, {rows:,}", seconds, seconds / bare)


def planned_power(db: store.Database) -> None:
    """The design, its arguments, trials and participants, and the planned and simulated power."""

    def compare(label: str, plan: pd.Series, make, test=effect_in_people) -> None:
        found = [test(make(seed, plan["participants"])).get("p", 1) for seed in range(STUDIES)]
        sizes = plan[["arguments", "trials", "participants"]]
        row(label, *sizes, f"{plan['power']:.1%}", f"{np.mean(np.less(found, 0.05)):.1%}")

    for between, (count, effect), seen in product([False, True], [(6, 1.15), (40, 0.5)], [1, 0.5]):
        design = {"between": between, "seen": seen}
        trials = round(count * seen * (2 - between))
        plan = store.plan(
            db, difference=effect, arguments=count, trials=trials, between=between, **SDS
        )
        compare(
            "between" if between else "within",
            plan.iloc[0],
            lambda seed, n: study(seed, n, count, effect, **design),  # noqa: B023
        )
    store_study(db, study(STUDIES, 400, 100, 0.5, arms=2, gap=0.5), "arms")
    plan = store.plan(db, "arms", by="level", difference=0.5, arguments=15).iloc[0]
    compare(
        "two arms, from a pilot",
        plan,
        lambda s, n: study(s, n, 15, 0.5, arms=2, gap=0.5),
        levels_differ,
    )
    large = one_sided(STUDIES, 400, 400, 0.35)
    stimuli = {"premises": "item " + large["argument"].drop_duplicates().astype("str")}
    store.import_arguments(
        db, pd.DataFrame(stimuli | {"conclusion 1": "a", "conclusion 2": "b"}), "choices"
    )
    made = {
        "participant": large["participant"],
        "id": large["argument"] // 2,
        "value": 2 - large["value"],
    }
    store.import_responses(db, pd.DataFrame(made), "choices")
    lead = np.mean([2 * one_sided(seed, 100, 100, 0.35)["value"].mean() - 1 for seed in range(200)])
    plan = store.plan(db, "choices", difference=lead, arguments=30).iloc[0]
    compare("choices, from a pilot", plan, lambda seed, n: one_sided(seed, n, 30, 0.35))
