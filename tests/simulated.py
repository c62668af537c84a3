"""Studies with a known truth, in which both participants and arguments differ."""

import numpy as np
import pandas as pd

from inductdb import store


def study(
    seed,
    people=30,
    arguments=6,
    effect=0.0,
    *,
    between=False,
    seen=1.0,
    choices=False,
    paired=False,
    arms=0,
    gap=0.0,
    sds=(0.7, 0.4, 0.5, 1.0),
):
    """`arguments` is for each group, and `sds` are of participants, slopes, arguments and noise.

    With `between`, a person sees one group. With `arms`, the first arm's effect is `gap` larger.
    """
    random = np.random.default_rng(seed)
    person, item = np.divmod(np.arange(people * 2 * arguments), 2 * arguments)
    high, arm = item % 2 == 0, person // 2 % max(1, arms)
    pair = item // 2 if paired else item
    level, slope = (random.normal(0, sd, people)[person] for sd in sds[:2])
    value = level + random.normal(0, sds[2], 2 * arguments)[item]
    value += (high - 0.5) * (effect + gap * (arm == 0) + slope * (not between))
    value += random.normal(0, sds[3], len(item))
    if paired:
        value += random.normal(0, sds[2], arguments)[pair]
    if arms:
        value += random.normal(0, sds[2] / 2, (arms, 2 * arguments))[arm, item]
    answers = pd.DataFrame({"participant": person, "argument": item, "pair": pair, "high": high})
    answers["value"] = (value > 0).astype(float) if choices else value
    if arms:
        answers["level"] = arm
    order = pd.Series(random.random(len(item))).groupby([person, high]).rank()
    shown = (order <= max(1, round(seen * arguments))) & (
        (not between) | (high == (person % 2 == 0))
    )
    return answers[shown].reset_index(drop=True)


def one_sided(seed, people=30, choices=6, lead=0.0, seen=1.0):
    """Choices between a high and a low argument. `lead` is in standard deviations of the noise."""
    answers = study(seed, people, choices, seen=seen, sds=(0.4, 0, 0.4, 1)).query("high")
    return answers.assign(value=(answers["value"] + lead > 0).astype(float), one_sided=True)


def store_study(db, answers, name="study", **options):
    """Store what `study` made, with an argument of its own for each."""
    rows = answers.drop_duplicates("argument").sort_values("argument")
    stimuli = {
        "id": rows["argument"],
        "premises": "item " + rows["argument"].astype("str"),
        "conclusion": "thing",
        "group": np.where(rows["high"], "high", "low"),
        "pair": rows["pair"],
    }
    store.import_arguments(db, pd.DataFrame(stimuli), name)
    given = answers.drop(columns=["pair", "high"]).rename(columns={"argument": "id"})
    store.import_responses(db, given, name, factors=list(given.filter(["level"])), **options)
