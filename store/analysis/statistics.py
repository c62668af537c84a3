"""Statistics over arrays. Where one is undefined, its keys are left out and `note` says why."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, stats

Figures = dict[str, Any]
Floats = NDArray[np.float64]
SPLITS = 200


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
    # Pseudonyms differ between stores. Ordering people by their answers makes the splits the same.
    marks = responses.assign(mark=responses["value"] * np.sqrt(responses["position"] + 2))
    order = marks.groupby("participant")["mark"].sum().round(6).sort_values(kind="stable").index
    people = order.get_indexer(responses["participant"])
    if len(order) < 2:
        return {}
    totals = sparse.csr_array((responses["value"], (rows, people)))
    counts = sparse.csr_array((np.ones(len(rows)), (rows, people)))
    random, reliabilities = np.random.default_rng(0), []
    for _ in range(SPLITS):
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


def own_agreement(responses: pd.DataFrame) -> pd.Series:
    """Each participant's correlation with the mean of the others."""
    own = responses.groupby(["participant", "position"])["value"].mean()
    by_row = own.groupby("position")
    others = (by_row.transform("sum") - own) / (by_row.transform("size") - 1)
    pairs = pd.DataFrame({"x": own, "y": others}).dropna()
    x, y = (pairs - pairs.groupby("participant").transform("mean")).T.to_numpy()
    sums = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y, "n": 1}, pairs.index)
    sums = sums.groupby("participant").sum().query("n > 2")
    return (sums["xy"] / np.sqrt(sums["xx"] * sums["yy"])).dropna()


def standardised(responses: pd.DataFrame) -> pd.DataFrame:
    """Each participant's values as z-scores."""
    own = responses.groupby("participant")["value"]
    z = (responses["value"] - own.transform("mean")) / own.transform("std")
    return responses.assign(value=z).dropna(subset="value")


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
    test = stats.ttest_ind_from_stats(
        high.mean(), high.std(ddof=1), len(high), low.mean(), low.std(ddof=1), len(low)
    )
    size, freedom = np.sqrt(1 / len(high) + 1 / len(low)), len(high) + len(low) - 2
    pooled = np.sqrt((high.var() * len(high) + low.var() * len(low)) / freedom)
    low_end, high_end = stats.t.interval(0.95, freedom, difference, pooled * size)
    interval = {"ci_low": low_end, "ci_high": high_end}
    return means | interval | {"t": test.statistic, "p": test.pvalue, "d": difference / pooled}


def paired(differences: Floats) -> Figures:
    if len(differences) < 2:
        return {}
    if not varies(differences) or np.abs(differences).max() < 1e-12:
        shift = round(differences[0], 12)
        t, p = (np.sign(shift) * np.inf, 0.0) if shift else (0.0, 1.0)
    else:
        t, p = stats.ttest_1samp(differences, 0)
    return {"pairs": len(differences), "t_paired": t, "p_paired": p}


def holm(p: pd.Series) -> pd.Series:
    """Holm's step-down correction of a family of p values."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)
