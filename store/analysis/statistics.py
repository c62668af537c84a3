"""Statistics over arrays. Where one is undefined, its keys are left out and `note` says why."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, stats

from inductdb.store.arrays import Floats

Figures = dict[str, Any]
FEWEST_SPLITS, MOST_SPLITS, SPLITS_ERROR = 100, 2_000, 0.002
"""Splits are drawn until the standard error of their mean is this small."""


def varies(values: ArrayLike) -> bool:
    """Whether values differ by more than rounding does."""
    array = np.asarray(values, float)
    return len(array) > 1 and bool(np.ptp(array) > 1e-12 * np.abs(array).max())


def pearson(x: ArrayLike, y: ArrayLike) -> float:
    return float(np.corrcoef(np.array([x, y], float))[0, 1]) if varies(x) and varies(y) else np.nan


def correlation(scores: Floats, human: Floats) -> Figures:
    """Pearson's r and Spearman's rho, with 95% intervals by Fisher's z."""
    if len(scores) < 3:
        return {"note": "fewer than 3 rows have both a score and human data"}
    if not varies(scores):
        return {"note": "the scores are all the same, so they correlate with nothing"}
    if not varies(human):
        return {"note": "the human data are all the same, so they correlate with nothing"}
    linear, rho = stats.pearsonr(scores, human), stats.spearmanr(scores, human).statistic
    low, high = linear.confidence_interval()
    with np.errstate(divide="ignore", invalid="ignore"):
        # Bonett and Wright's standard error, which is wider than Pearson's.
        margin = stats.norm.ppf(0.975) * np.sqrt((1 + rho**2 / 2) / np.float64(len(scores) - 3))
        ranks = (
            np.tanh(np.arctanh(rho) + np.array([-margin, margin])) if margin < np.inf else (-1, 1)
        )
    return {
        "r": linear.statistic,
        "ci_low": low,
        "ci_high": high,
        "p": linear.pvalue,
        "rho": rho,
        "rho_low": ranks[0],
        "rho_high": ranks[1],
    }


def choice_correlation(scores: Floats, shares: Floats) -> Figures:
    """Between how far an option is above its choice's mean, for a model and for people.

    Both have a row for each choice. It is the same whichever option is listed first.
    """
    if len(scores) < 3:
        return {"note": "fewer than 3 rows have both a score and human data"}
    x, y = (np.nan_to_num(v - np.nanmean(v, axis=1, keepdims=True)) for v in (scores, shares))
    if np.abs(x).max() <= 1e-12 * np.nanmax(np.abs(scores)) or np.abs(y).max() <= 1e-12:
        return {}
    r = np.clip((x * y).sum() / np.linalg.norm(x) / np.linalg.norm(y), -1, 1)
    margin = stats.norm.ppf(0.975) / np.sqrt(len(scores) - 2)  # No mean is estimated.
    with np.errstate(divide="ignore"):
        low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    return {"r": r, "ci_low": low, "ci_high": high}


def williams(first: Floats, second: Floats, human: Floats) -> float:
    """The two-sided p that two models correlate equally with the same human data."""
    a, b, between, n = (
        pearson(first, human),
        pearson(second, human),
        pearson(first, second),
        len(human),
    )
    if n < 4 or np.isnan(a + b):
        return np.nan
    if abs(a - b) < 1e-9:
        return 1.0
    determinant = max(0, 1 - a**2 - b**2 - between**2 + 2 * a * b * between)
    spread = 2 * determinant * (n - 1) / (n - 3) + ((a + b) / 2) ** 2 * (1 - between) ** 3
    t = (a - b) * np.sqrt((n - 1) * (1 + between) / spread) if spread > 1e-15 else np.inf
    return float(2 * stats.t.sf(abs(t), n - 3))


def noise_ceiling(responses: pd.DataFrame) -> Figures:
    """Split-half reliability with the Spearman-Brown step, over random splits, and its root."""
    rows = responses["position"].factorize()[0]
    if responses["participant"].nunique() < 2 or not varies(responses["value"]):
        return {}
    order = _by_answers(responses)
    people = order.get_indexer(responses["participant"])
    totals = sparse.csr_array((responses["value"], (rows, people)))
    counts = sparse.csr_array((np.ones(len(rows)), (rows, people)))
    random = np.random.default_rng(0)
    reliabilities: list[float] = []
    for split in range(MOST_SPLITS):
        if split >= FEWEST_SPLITS and split % 20 == 0 and _is_settled(reliabilities):
            break
        first = random.permutation(len(order)) < len(order) // 2
        halves = np.column_stack([first, ~first]).astype(float)
        n = counts @ halves
        both = n.all(axis=1)
        r = pearson(*((totals @ halves)[both] / n[both]).T) if both.sum() > 2 else np.nan
        if not np.isnan(r):
            reliabilities.append(2 * r / (1 + abs(r)))  # The usual step has no floor below 0.
    if not reliabilities:
        return {}
    reliability = float(np.mean(reliabilities))
    return {"reliability": reliability, "ceiling": np.sqrt(max(0, reliability))}


def _is_settled(draws: list[float]) -> bool:
    return not draws or bool(np.std(draws) < SPLITS_ERROR * np.sqrt(len(draws)))


def _by_answers(responses: pd.DataFrame) -> pd.Index:
    """The participants, in an order that no pseudonym, order of rows or unit has a say in.

    Each is ranked by a scramble of their z-scores and of what all gave to the same rows.
    """
    z = (responses["value"] - responses["value"].mean()) / responses["value"].std()
    of_row = np.sin(z + 1).groupby(responses["position"]).transform("sum")
    own = np.sin(3 * z + of_row).groupby(responses["participant"]).transform("sum")
    # People who are alike so far are told apart by who else answered their rows.
    company = np.sin(own + z).groupby(responses["position"]).transform("sum")
    marks = np.sin(own + 3 * z + company).groupby(responses["participant"]).sum()
    return marks.sort_values(kind="stable").index


def _vary_each(values: pd.Series, by: Any) -> pd.Series:
    """For each value, whether those of its group differ by more than rounding does."""
    spread = values.groupby(by).transform("max") - values.groupby(by).transform("min")
    return spread > 1e-12 * values.abs().max()


def own_agreement(responses: pd.DataFrame) -> pd.Series:
    """Each participant's correlation with the mean of the others."""
    own = responses.groupby(["participant", "position"])["value"].mean()
    by_row = own.groupby("position")
    others = (by_row.transform("sum") - own) / (by_row.transform("size") - 1)
    pairs = pd.DataFrame({"x": own, "y": others}).dropna()
    pairs = pairs[_vary_each(pairs["x"], "participant") & _vary_each(pairs["y"], "participant")]
    x, y = (pairs - pairs.groupby("participant").transform("mean")).T.to_numpy()
    sums = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y, "n": 1}, pairs.index)
    sums = sums.groupby("participant").sum().query("n > 2")
    return (sums["xy"] / np.sqrt(sums["xx"] * sums["yy"])).dropna()


def standardised(responses: pd.DataFrame) -> pd.DataFrame:
    """Each participant's values as z-scores. One who always gives the same answer has none."""
    responses = responses[_vary_each(responses["value"], responses["participant"])]
    own = responses.groupby("participant")["value"]
    z = (responses["value"] - own.transform("mean")) / own.transform("std")
    return responses.assign(value=z)


def above_chance(hits: ArrayLike, trials: ArrayLike, chance: ArrayLike = 0.5) -> Any:
    """The one-sided binomial p."""
    return stats.binom.sf(np.asarray(hits) - 1, trials, chance)


def unpaired(high: Floats, low: Floats) -> Figures:
    """Student's t, high minus low, with the 95% interval and Cohen's d."""
    if min(len(high), len(low)) < 2:
        return {"note": "each group needs at least 2 scores"}
    difference = high.mean() - low.mean()
    means = {"high": high.mean(), "low": low.mean(), "difference": difference}
    if not (varies(high) or varies(low)):
        if not varies([high[0], low[0]]):
            return means | {"note": "the scores are all the same"}
        return means | {"t": np.sign(difference) * np.inf, "p": 0.0}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # One group's scores are all the same.
        test = stats.ttest_ind(high, low)
    interval = test.confidence_interval()
    return means | {
        "ci_low": interval.low,
        "ci_high": interval.high,
        "t": test.statistic,
        "p": test.pvalue,
        "d": test.statistic * np.sqrt(1 / len(high) + 1 / len(low)),
    }


def paired(differences: Floats, size: float) -> Figures:
    """The paired t. `size` is that of the scores, against which a difference is only rounding."""
    if len(differences) < 2:
        return {}
    if np.abs(differences).max() <= 1e-12 * size:
        t, p = 0.0, 1.0
    elif not varies(differences):
        t, p = np.sign(differences[0]) * np.inf, 0.0
    else:
        t, p = stats.ttest_1samp(differences, 0)
    return {"pairs": len(differences), "t_paired": t, "p_paired": p}


def holm(p: pd.Series) -> pd.Series:
    """Holm's step-down correction of a family of p values."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)
