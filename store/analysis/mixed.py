"""Tests of a mixed model's fixed effects, with Satterthwaite's degrees of freedom."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from inductdb.store.analysis.reml import Deviance, Term
from inductdb.store.analysis.statistics import Figures, t_test
from inductdb.store.arrays import Floats

STEP = 1e-5


@dataclass(frozen=True)
class Fit:
    fixed: Floats
    covariance: Floats
    variances: dict[str, Floats]
    """Each term's covariance matrix, and that of the `residual`."""
    free: float
    """The degrees of freedom, if the covariance depended on no other estimate."""
    wobbles: Floats
    """How far the covariance moves with one standard error of each other estimate."""

    def t_test(self, contrast: Floats) -> Figures:
        """A weighted sum of the fixed effects, with its 95% interval and two-sided p."""
        se = np.sqrt(contrast @ self.covariance @ contrast)
        return t_test(float(contrast @ self.fixed), float(se), self._degrees_of_freedom(contrast))

    def f_test(self, contrasts: Floats) -> Figures:
        """Whether several contrasts, one a row, are all 0."""
        directions = np.linalg.eigh(contrasts @ self.covariance @ contrasts.T)[1].T @ contrasts
        tests = [self.t_test(contrast) for contrast in directions]
        f, dfs = np.mean([t["t"] ** 2 for t in tests]), np.array([t["df"] for t in tests])
        expected = np.sum(dfs / (dfs - 2)) if dfs.min() > 2 else np.inf
        df = 2 / (1 - len(dfs) / expected)
        return {"F": f, "df_levels": len(dfs), "df": df, "p": fdtrc(len(dfs), df, f)}

    def _degrees_of_freedom(self, contrast: Floats) -> float:
        moves = self.wobbles @ contrast @ contrast / (contrast @ self.covariance @ contrast)
        return max(1, float(2 / (moves @ moves + 2 / self.free)))


def mixed_model(y: Floats, x: Floats, terms: Mapping[str, Term]) -> Fit:
    """Fit `y` with the fixed effects `x`, which must be able to make up a constant."""
    names = sorted(terms, key=lambda name: -terms[name].size)
    nothing = Term(np.zeros(len(y), np.intp), np.zeros((len(y), 1)))
    # In standard units, no step of the search depends on those of the scale.
    level, unit = y.mean(), y.std()
    deviance = Deviance((y - level) / unit, x, [terms[name] for name in names] or [nothing])
    theta = deviance.lowest()
    best = deviance.at(theta)

    steps = STEP * np.abs(theta).clip(min=1)
    nudged = [deviance.at(theta + step) for step in np.diag(steps)]
    curvature = np.array([near.gradient - best.gradient for near in nudged]) / steps[:, None]
    slopes = np.array([near.covariance - best.covariance for near in nudged]) / steps[:, None, None]
    sharpness, directions = np.linalg.eigh((curvature + curvature.T) / 2)
    known = sharpness > 1e-7 * max(sharpness.max(), 1e-3)
    errors = directions[:, known] * np.sqrt(2 / sharpness[known])

    variance = best.variance * unit**2
    roots = zip(names, deviance.roots(theta), strict=False)
    variances = {name: variance * root @ root.T for name, root in roots}
    return Fit(
        fixed=best.fixed * unit + level * np.linalg.solve(x.T @ x, x.sum(axis=0)),
        covariance=best.covariance * unit**2,
        variances=variances | {"residual": np.array([[variance]])},
        free=deviance.free,
        wobbles=np.tensordot(errors.T, slopes, 1) * unit**2,
    )


def clustered(y: Floats, x: Floats, first: Term, second: Term) -> Fit:
    """Least squares, with errors that allow for two crossed groupings. It needs many of each.

    The estimator is that of Cameron, Gelbach and Miller (2011).
    """
    bread = np.linalg.inv(x.T @ x)
    fixed = bread @ x.T @ y
    residuals = y - x @ fixed
    both = np.unique(first.level * second.size + second.level, return_inverse=True)[1]
    meat = np.zeros_like(bread)
    for level, sign in ((first.level, 1), (second.level, 1), (both, -1)):
        sums = np.array([np.bincount(level, column * residuals) for column in x.T])
        meat += sign * sums @ sums.T
    free = int(min(first.level.max(), second.level.max()))
    variances = {"residual": np.array([[residuals.var()]])}
    return Fit(fixed, bread @ meat @ bread, variances, free, np.zeros((0, *bread.shape)))
