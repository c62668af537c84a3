"""Finding the parameters that fit some data sets best, and those that the data leave open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from inductdb.store.analysis.folds import Fold
from inductdb.store.arrays import Floats, Mask

FIRST_STEP, LAST_STEP, NUDGE = 0.1, 0.004, 0.01
"""As shares of a parameter's span."""
REDUNDANT = 1e-3
CLEARLY_WORSE = 1.92
"""In log-likelihood: half the chi-square that marks a 95% interval."""


@dataclass(frozen=True)
class Parameter:
    default: float
    low: float
    high: float

    @property
    def span(self) -> tuple[float, float]:
        """Where to look first: the bounds, or where one is open, around the default."""
        reach = 2 * (abs(self.default) or 1)
        low = self.low if np.isfinite(self.low) else self.default - reach
        return low, self.high if np.isfinite(self.high) else self.default + reach


def evenly(dimensions: int, count: int) -> Floats:
    """Points that fill the unit cube."""
    from scipy.stats import qmc  # It takes half a second to import.

    return np.asarray(qmc.Halton(dimensions, scramble=False).random(count))


class Search:
    """`scores` gives every argument's score at a point, which has a value for each parameter."""

    def __init__(self, scores: Callable[[Floats], Floats], parameters: Sequence[Parameter]) -> None:
        self.scores = scores
        self.defaults = np.array([parameter.default for parameter in parameters], float)
        self.bounds = np.reshape([(p.low, p.high) for p in parameters], (-1, 2))
        self.starts, self.ends = np.reshape([parameter.span for parameter in parameters], (-1, 2)).T
        self.widths = self.ends - self.starts

    def best(self, folds: Sequence[Fold]) -> tuple[Floats, Mask]:
        """The point with the best mean fit, and which of its values the data determine.

        The others keep their defaults. Each data set counts the same.
        """
        free = self.free(folds)
        while free.any():
            point = self._optimum(folds, free)
            loose = (n for n in np.flatnonzero(free).tolist() if self._is_loose(folds, point, n))
            if (first := next(loose, None)) is None:
                return point, free
            free[first] = False
        return self.defaults.copy(), free

    def optimum(self, folds: Sequence[Fold]) -> Floats:
        """The point with the best mean fit, however little better than others it is."""
        free = self.free(folds)
        return self._optimum(folds, free) if free.any() else self.defaults.copy()

    def free(self, folds: Sequence[Fold]) -> Mask:
        """Which parameters enough data of this kind could determine."""
        free = np.ones(len(self.defaults), bool)
        for place in range(len(free)):
            free[place] = not self._is_redundant(folds, free, place)
        return free

    def _point(self, free: Mask, shares: Floats) -> Floats:
        """From the free parameters' places in their spans, where 0 and 1 are the ends."""
        point = self.defaults.copy()
        point[free] = self.starts[free] + shares * self.widths[free]
        return np.asarray(point.clip(*self.bounds.T))

    def _optimum(self, folds: Sequence[Fold], free: Mask) -> Floats:
        def loss(shares: Floats) -> float:
            scores = self.scores(self._point(free, shares))
            return -float(np.mean([fold.fit(scores) for fold in folds]))

        # It starts from a fixed spread of points, and not from the defaults, which may have been
        # chosen on these data.
        count = int(free.sum())
        spread = evenly(count, 1 + 8 * count)[1:]
        limits = (self.bounds[free] - self.starts[free, None]) / self.widths[free, None]
        steps = {"initial_tr_radius": FIRST_STEP, "final_tr_radius": LAST_STEP}
        found = minimize(loss, min(spread, key=loss), method="COBYQA", bounds=limits, options=steps)
        return self._point(free, found.x)

    def _is_redundant(self, folds: Sequence[Fold], free: Mask, place: int) -> bool:
        """Whether it changes nothing that counts, or nothing that the other free ones could not.

        No amount of such data can determine it. The scale of contrast's weights is a case.
        """
        ordinary = np.linspace(0.37, 0.58, len(free))  # No two alike, and none at an end.

        def pattern(nudged: int, by: float) -> Floats:
            shares = ordinary + by * (np.arange(len(free)) == nudged)
            scores = self.scores(self.starts + shares * self.widths)
            return np.concatenate([fold.pattern(scores) for fold in folds])

        slopes = {n: pattern(n, NUDGE) - pattern(n, -NUDGE) for n in map(int, np.flatnonzero(free))}
        own = rest = slopes.pop(place)
        if others := [slope for slope in slopes.values() if np.abs(slope).max() > 1e-5]:
            columns = np.column_stack(others)
            rest = own - columns @ np.linalg.lstsq(columns, own, rcond=REDUNDANT)[0]
        return bool(
            np.abs(own).max() <= 1e-5 or np.linalg.norm(rest) < REDUNDANT * np.linalg.norm(own)
        )

    def _is_loose(self, folds: Sequence[Fold], point: Floats, place: int) -> bool:
        """Whether the data fit about as well wherever in its span the parameter is."""

        def evidence(value: float) -> float:
            scores = self.scores(np.where(np.arange(len(point)) == place, value, point))
            return sum(fold.evidence(scores) for fold in folds)

        ends = np.array([self.starts[place], self.ends[place]])
        farthest_first = sorted([*ends, ends.mean()], key=lambda value: -abs(value - point[place]))
        floor = evidence(point[place]) - CLEARLY_WORSE
        return all(evidence(value) > floor for value in farthest_first)
