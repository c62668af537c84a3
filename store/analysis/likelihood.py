"""How likely people's choices are under a model. An array has a row a choice, a column an option.

A model picks an option by the softmax of its scores, whose sharpness is fitted. An option that a
choice lacks is NaN.
"""

import numpy as np
from scipy.optimize import brentq

from inductdb.store.analysis.ratings import best_of
from inductdb.store.analysis.statistics import Figures, one_sample
from inductdb.store.arrays import Floats, rescaled

SHARPEST = 100.0
"""In standard units of the scores. Only a model that is never wrong reaches it."""


def standard_units(scores: Floats) -> Floats:
    """How far each option is above its choice's mean. Any leading axes are scaled apart."""
    scores = rescaled(scores)
    leads = scores - np.nanmean(scores, axis=-1, keepdims=True)
    spread = np.sqrt(np.nanmean(leads**2, axis=(-2, -1), keepdims=True))
    is_real = spread > 1e-12 * np.nanmax(np.abs(scores))
    return np.asarray(leads / np.where(is_real, spread, np.inf))


def log_shares(logits: Floats) -> Floats:
    return np.asarray(logits - np.log(np.nansum(np.exp(logits), axis=-1, keepdims=True)))


def log_likelihoods(scores: Floats, votes: Floats) -> Floats:
    """Of each choice's votes, at the sharpness that suits all best."""
    leads = standard_units(scores)
    leads -= np.nanmax(leads, axis=1, keepdims=True)
    voters = np.nansum(votes, axis=1, keepdims=True)

    def slope(sharpness: float) -> float:
        return float(np.nansum(leads * (votes - voters * np.exp(log_shares(sharpness * leads)))))

    if slope(0) <= 1e-9:
        sharpness = 0.0
    else:
        sharpness = SHARPEST if slope(SHARPEST) >= 0 else brentq(slope, 0, SHARPEST)
    return np.asarray(np.nansum(votes * log_shares(sharpness * leads), axis=1))


def compared_by_likelihood(scores: dict[str, Floats], votes: Floats) -> dict[str, Figures]:
    """Each model's log-likelihood, and Vuong's test against the best, over choices."""
    each = {model: log_likelihoods(values, votes) for model, values in scores.items()}
    figures: dict[str, Figures] = {m: {"log_likelihood": own.sum()} for m, own in each.items()}
    best = best_of({model: own.sum() for model, own in each.items()})
    decided = np.any(np.nanmax(votes, axis=1) > np.nanmin(votes, axis=1))
    for model in each:
        if best and model != best and decided:
            test = one_sample(each[best] - each[model], 1e3 * np.abs(each[best]).max())
            figures[model]["p_vs_best"] = test.get("p", np.nan)
    return figures


def choice_ceiling(votes: Floats) -> Figures:
    """The root of the share of variance in people's preferences that is not sampling error."""
    votes = votes[np.nansum(votes, axis=1) > 1]
    voters, offered = (np.nansum(v, axis=1, keepdims=True) for v in (votes, ~np.isnan(votes)))
    shares = votes / voters
    if not (total := np.nansum((shares - 1 / offered) ** 2)):
        return {}
    return {"ceiling": np.sqrt(max(0, 1 - np.nansum(shares * (1 - shares) / (voters - 1)) / total))}
