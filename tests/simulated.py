"""Studies with a known truth, in which both participants and arguments differ."""

import numpy as np
import pandas as pd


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
