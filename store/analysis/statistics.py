"""Statistics over arrays. Where one is undefined, its keys are left out and `note` says why."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import betainc, ndtri, stdtr, stdtrit

from inductdb.store.arrays import Floats, rescaled, unit_of

Figures = dict[str, Any]
FEWEST_SPLITS, MOST_SPLITS, SPLITS_ERROR = 100, 2_000, 0.002
"""Splits are drawn until the standard error of their mean is this small."""


def varies(values: ArrayLike) -> bool:
    """Whether values differ by more than rounding does."""
    array = np.asarray(values, float)
    return len(array) > 1 and bool(np.ptp(array) > 1e-12 * np.abs(array).max())


def deviation(values: ArrayLike, ddof: int = 0) -> float:
    """The standard deviation, also of numbers that are too small or large to square."""
    return float(unit_of(values) * np.std(rescaled(values), ddof=ddof))


def pearson(x: ArrayLike, y: ArrayLike, centred: bool = True) -> float:
    """Unless `centred`, it is taken about 0 and not about the means."""
    both = rescaled(np.array([x, y], float), axis=1)
    if not centred:
        both = np.hstack([both, -both])
    return float(np.corrcoef(both)[0, 1]) if varies(both[0]) and varies(both[1]) else np.nan


def cosine(a: Floats, b: Floats) -> float:
    """0 if either is all zeros."""
    a, b = rescaled(a), rescaled(b)
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.clip(np.vdot(a, b) / lengths, -1, 1)) if lengths else 0.0


def correlation(scores: Floats, human: Floats, centred: bool = True) -> Figures:
    """Pearson's r and Spearman's rho, with 95% intervals by Fisher's z."""
    if (n := len(scores)) < 3:
        return {"note": "fewer than 3 rows have both a score and human data"}
    if not centred:
        return choice_correlation(*(np.column_stack([v, -v]) for v in (scores, human)))
    if not varies(scores):
        return {"note": "the scores are all the same, so they correlate with nothing"}
    if not varies(human):
        return {"note": "the human data are all the same, so they correlate with nothing"}
    r, rho = pearson(scores, human), pearson(_ranks(scores), _ranks(human))
    low, high = fisher_interval(r, 1, n - 3)
    # Bonett and Wright's wider variance.
    rho_low, rho_high = fisher_interval(rho, 1 + rho**2 / 2, n - 3)
    linear = {"r": r, "ci_low": low, "ci_high": high, "p": betainc(n / 2 - 1, 0.5, 1 - r**2)}
    return linear | {"rho": rho, "rho_low": rho_low, "rho_high": rho_high}


def _ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places])


def fisher_interval(r: float, variance: float, free: int) -> tuple[float, float]:
    if not free:
        return -1, 1
    margin = np.tanh(ndtri(0.975) * np.sqrt(variance / free))
    return (r - margin) / (1 - r * margin), (r + margin) / (1 + r * margin)


def choice_correlation(scores: Floats, shares: Floats) -> Figures:
    """Between how far an option is above its choice's mean, for a model and for people.

    Both have a row for each choice. It is the same whichever option is listed first.
    """
    if len(scores) < 3:
        return {"note": "fewer than 3 rows have both a score and human data"}
    x, y = (np.nan_to_num(v - np.nanmean(v, axis=1, keepdims=True)) for v in (scores, shares))
    if np.abs(x).max() <= 1e-12 * np.nanmax(np.abs(scores)) or np.abs(y).max() <= 1e-12:
        return {}
    r = cosine(x, y)
    low, high = fisher_interval(r, 1, len(scores) - 2)  # No mean is estimated.
    return {"r": r, "ci_low": low, "ci_high": high}


def williams(first: Floats, second: Floats, human: Floats, centred: bool = True) -> float:
    """The two-sided p that two models correlate equally with the same human data."""
    pairs, n = ((first, human), (second, human), (first, second)), len(human)
    a, b, between = (pearson(x, y, centred) for x, y in pairs)
    return williams_p(a, b, between, n)


def williams_p(a: float, b: float, between: float, n: int) -> float:
    """From each model's r with people, and the r `between` the two."""
    if n < 4 or np.isnan(a + b):
        return np.nan
    if abs(a - b) < 1e-9:
        return 1.0
    determinant = max(0, 1 - a**2 - b**2 - between**2 + 2 * a * b * between)
    spread = 2 * determinant * (n - 1) / (n - 3) + ((a + b) / 2) ** 2 * (1 - between) ** 3
    t = (a - b) * np.sqrt((n - 1) * (1 + between) / spread) if spread > 1e-15 else np.inf
    return float(2 * stdtr(n - 3, -abs(t)))


def noise_ceiling(responses: pd.DataFrame, centred: bool = True) -> Figures:
    """Split-half reliability with the Spearman-Brown step, over random splits, and its root."""
    rows = responses["position"].factorize()[0]
    if responses["participant"].nunique() < 2 or not varies(responses["value"]):
        return {}
    order = _by_answers(responses if centred else responses.assign(value=responses["value"].abs()))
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
        means = (totals @ halves)[both] / n[both]
        r = pearson(means[:, 0], means[:, 1], centred) if both.sum() > 2 else np.nan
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
    hits = np.asarray(hits)
    return np.where(hits > 0, betainc(hits, np.asarray(trials) - hits + 1, chance), 1)[()]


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
    free = len(high) + len(low) - 2
    sd = np.hypot(*(np.sqrt(len(group) / free) * deviation(group) for group in (high, low)))
    se = sd * np.sqrt(1 / len(high) + 1 / len(low))
    return means | t_test(difference, se, free) | {"d": difference / sd}


def t_test(difference: float, se: float, df: float) -> Figures:
    """The 95% interval and the two-sided p."""
    margin, t = stdtrit(df, 0.975) * se, difference / se
    interval = {"ci_low": difference - margin, "ci_high": difference + margin}
    return {"difference": difference} | interval | {"t": t, "df": df, "p": 2 * stdtr(df, -abs(t))}


def one_sample(differences: Floats, size: float) -> Figures:
    """Whether they are above 0. Against `size`, that of the scores, one may be only rounding."""
    if (n := len(differences)) < 2:
        return {}
    if np.abs(differences).max() <= 1e-12 * size:
        return {"difference": 0.0, "t": 0.0, "p": 1.0}
    mean, sd = differences.mean(), deviation(differences, ddof=1)
    if not varies(differences):
        return {"difference": mean, "t": np.sign(mean) * np.inf, "p": 0.0}
    return t_test(mean, sd / np.sqrt(n), n - 1) | {"d": mean / sd}


def holm(p: pd.Series) -> pd.Series:
    """Holm's step-down correction of a family of p values."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)
