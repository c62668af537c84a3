"""Fitting a model to each of many people.

The model is scored once, on a grid of its parameters. A person's likelihood over that grid gives
their estimate, its profile interval, and a fit for each part that cross-validation holds out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import fdtri

from inductdb.store.analysis.folds import PARTS, Fold, Folds, Preferences
from inductdb.store.analysis.likelihood import standard_units
from inductdb.store.analysis.search import CLEARLY_WORSE, Search, evenly
from inductdb.store.analysis.statistics import Figures, pearson, varies
from inductdb.store.arrays import Floats, Mask, Matrix

STEPS = {0: 1, 1: 201, 2: 41, 3: 13}
"""Along each parameter, by how many there are. With more, the points are spread evenly."""
POINTS = 4096
SHARPNESS = np.append(0, np.geomspace(0.2, 10, 15)).astype(np.float32)
REACH = 0.95
"""Where a parameter has no bound, the grid thins out, and ends at ten times its span."""


@dataclass(frozen=True)
class PersonFit:
    point: Floats
    low: Floats
    high: Floats
    """The 95% interval. It is infinite where the data set no limit, and NaN if they cannot."""
    figures: Figures
    """Cross-validated. `merit` ranks models, and is 0 for a guess."""


class Grid:
    def __init__(self, search: Search, data: Folds, people: Sequence[Fold]) -> None:
        self.search, self.data = search, data
        # A few people's arguments are enough to show what no data could determine.
        self.free = search.free(people[:: -(-len(people) // 20)])
        count = int(self.free.sum())
        self.shares: Floats
        if count in STEPS:
            steps = np.linspace(0, 1, STEPS[count]).tolist()
            self.shares = np.array(list(product(steps, repeat=count)), np.float64)
        else:
            self.shares = evenly(count, POINTS)
        self.step = 1 / max(1, len(self.shares) ** (1 / max(1, count)) - 1)
        scores = [search.scores(self._point(share)) for share in self.shares]
        self.scores = np.stack(scores, dtype=np.float32)

    def _point(self, shares: Floats) -> Floats:
        """From the free parameters' places in the grid, which run from 0 to 1."""
        search, point = self.search, self.search.defaults.copy()
        for place, share in zip(np.flatnonzero(self.free), shares, strict=True):
            (low, high), width = search.bounds[place], search.widths[place]
            if np.isfinite(low) and np.isfinite(high):
                point[place] = low + share * width
            elif np.isfinite(low):
                point[place] = low + width * _stretched(share)
            elif np.isfinite(high):
                point[place] = high - width * _stretched(1 - share)
            else:
                point[place] += width / 2 * _stretched(2 * share - 1)
        return point

    def fit(self, person: Fold) -> PersonFit:
        scores, held_out = self.scores[:, person.arguments], self._held_out(person)
        if isinstance(person, Preferences):
            evidence, figures = _choices(scores, person.human, held_out)
            margin = CLEARLY_WORSE
        else:
            evidence, figures = _ratings(scores[..., 0].astype(float), person.human[:, 0], held_out)
            free = max(1, len(person.human) - 2 - self.free.sum())
            margin = len(person.human) / 2 * np.log1p(fdtri(1, free, 0.95) / free)
        likely = self.shares[evidence >= evidence.max() - margin]
        first, last = likely.min(axis=0) - self.step / 2, likely.max(axis=0) + self.step / 2
        low, high = self._point(first.clip(0, 1)), self._point(last.clip(0, 1))
        lowest, highest = self.search.bounds[self.free].T
        low[self.free] = np.where(first <= 0, lowest, low[self.free])
        high[self.free] = np.where(last >= 1, highest, high[self.free])
        point = self._point(self.shares[evidence.argmax()])
        if np.ptp(evidence) < 1e-6:  # Every point fits as badly.
            point[:] = np.nan
        point, low, high = np.where(self.free, [point, low, high], np.nan)
        return PersonFit(point, low, high, figures)

    def _held_out(self, person: Fold) -> list[tuple[Mask, Mask]]:
        """For each part its rows, and those that share no argument with them."""
        parts, keys = self.data.parts(person), self.data.keys[person.arguments]
        tests = (parts == part for part in range(PARTS))
        return [(t, np.asarray(~np.isin(keys, keys[t]).any(axis=1))) for t in tests if t.any()]


def _stretched(share: float) -> float:
    return share / (1 - REACH * abs(share)) / 2


def _ratings(
    scores: Floats, human: Floats, held_out: list[tuple[Mask, Mask]]
) -> tuple[Floats, Figures]:
    """The log-likelihood of each point, if ratings rise in a line with scores, plus noise."""
    spread = scores.std(axis=1, keepdims=True)
    varied = spread > 1e-6 * np.abs(scores).max(axis=1, keepdims=True)
    z = (scores - scores.mean(axis=1, keepdims=True)) / np.where(varied, spread, np.inf)

    def correlations(rows: Mask) -> Floats:
        if not varies(human[rows]):
            return np.zeros(len(z))
        x, y = z[:, rows] - z[:, rows].mean(axis=1, keepdims=True), human[rows] - human[rows].mean()
        return np.asarray(x @ y / np.maximum(np.linalg.norm(x, axis=1), 1e-9) / np.linalg.norm(y))

    predicted = np.zeros(len(human))
    for test, train in held_out:
        predicted[test] = z[correlations(train).argmax(), test]
    unexplained = 1 - correlations(np.ones(len(human), bool)).clip(0, 1) ** 2
    r = pearson(predicted, human)
    return -len(human) / 2 * np.log(np.maximum(unexplained, 1e-12)), {"r": r, "merit": r}


def _choices(
    scores: Matrix, votes: Floats, held_out: list[tuple[Mask, Mask]]
) -> tuple[Floats, Figures]:
    """The log-likelihood of each point, at the best sharpness of its softmax."""
    leads = standard_units(scores.astype(float)).astype(np.float32)
    # By option first, since sums along a short last axis are slow.
    leads = np.ascontiguousarray(np.moveaxis(leads - leads.max(axis=-1, keepdims=True), -1, 0))
    taken, voters = np.einsum("opc,co->pc", leads, votes), votes.sum(axis=1)
    subsets = np.column_stack([np.ones(len(votes)), *(rows for pair in held_out for rows in pair)])
    sums = np.concatenate(
        [(s * taken - voters * np.log(np.exp(s * leads).sum(axis=0))) @ subsets for s in SHARPNESS]
    )
    total, agreed = 0.0, 0.0
    for number, (test, _) in enumerate(held_out):
        best = sums[:, 2 + 2 * number].argmax()
        total += sums[best, 1 + 2 * number]
        top = leads[:, best % len(scores), test].T > -1e-6
        agreed += (votes[test] * top / top.sum(axis=1, keepdims=True)).sum()
    figures = {"agreement": agreed / votes.sum(), "log_likelihood": total}
    figures["merit"] = round(total + votes.sum() * np.log(len(leads)), 3)
    return sums[:, 0].reshape(len(SHARPNESS), -1).max(axis=0), figures
