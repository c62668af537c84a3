"""Linear mixed models with crossed random effects, fitted by restricted maximum likelihood.

As in lme4, each term's covariance is `variance * root @ root.T`, and the search is over the lower
triangles of the roots. The largest term is block diagonal, so it is absorbed level by level, and
only the others make a dense matrix. The deviance comes with its exact gradient.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from inductdb.store.arrays import Floats, Indices

LARGEST_ROOT = 1e4
"""Only data without any noise come near it."""


@dataclass(frozen=True)
class Term:
    """What lme4 writes as `(columns | level)`. Levels are numbered from 0, without gaps."""

    level: Indices
    columns: Floats

    @property
    def width(self) -> int:
        return int(self.columns.shape[1])

    @property
    def size(self) -> int:
        return (int(self.level.max()) + 1) * self.width

    def matrix(self) -> sparse.csr_array:
        """A row for each answer, and `width` columns for each level."""
        places = self.level[:, None] * self.width + np.arange(self.width)
        starts = np.arange(len(places) + 1) * self.width
        return sparse.csr_array((self.columns.ravel(), places.ravel(), starts))


class Solution(NamedTuple):
    """The model at one value of the roots."""

    deviance: float
    gradient: Floats
    fixed: Floats
    covariance: Floats
    """Of the fixed effects."""
    variance: float
    """Of the residuals."""


def work(terms: list[Term]) -> float:
    """About how many multiplications one value of the deviance takes."""
    *others, largest = sorted(term.size for term in terms) or [0]
    return float(max(largest, sum(others))) * sum(others) ** 2


class Deviance:
    """Minus twice the restricted log-likelihood, less a constant. `terms` has the largest first."""

    def __init__(self, y: Floats, x: Floats, terms: list[Term]) -> None:
        self.terms, self.free = terms, len(y) - x.shape[1]
        absorbed = terms[0].matrix()
        fixed = sparse.csr_array(np.column_stack([x, y]))
        rest = sparse.hstack([*(term.matrix() for term in terms[1:]), fixed], "csr")
        self.gram = (rest.T @ rest).toarray()
        self.crossed = (absorbed.T @ rest).toarray().reshape(-1, terms[0].width, rest.shape[1])
        self.own = (absorbed.T @ terms[0].columns).reshape(-1, terms[0].width, terms[0].width)
        ends = np.cumsum([0, *(term.size for term in terms[1:])])
        self.spans, self.random = list(map(slice, ends[:-1], ends[1:], strict=True)), int(ends[-1])
        self.lower = [np.tri(term.width, dtype=bool) for term in terms]
        self.start = self._flat([np.eye(term.width) for term in terms])

    def roots(self, theta: Floats) -> list[Floats]:
        roots, start = [], 0
        for lower in self.lower:
            roots.append(np.zeros(lower.shape))
            roots[-1][lower] = theta[start : (start := start + int(lower.sum()))]
        return roots

    def at(self, theta: Floats) -> Solution:
        first, *roots = self.roots(theta)
        # Absorb the first term, which leaves the others, x and y with this Gram matrix.
        blocks = np.linalg.cholesky(np.eye(len(first)) + first.T @ self.own @ first)
        whitener = np.linalg.inv(blocks) @ first.T
        whitened = (whitener @ self.crossed).reshape(-1, len(self.gram))
        gram = self.gram - whitened.T @ whitened
        # Henderson's equations, for the other terms' effects and then the fixed ones.
        half = self._times_roots(gram, roots)
        system = self._times_roots(half.T, roots)
        system[np.diag_indices(self.random)] += 1
        # SciPy's solvers have threads of their own, which would fight with NumPy's.
        factor, inverse = np.linalg.cholesky(system[:-1, :-1]), np.linalg.inv(system[:-1, :-1])
        effects = inverse @ system[:-1, -1]
        squares = max(system[-1, -1] - effects @ system[:-1, -1], 1e-12 * self.gram[-1, -1])
        variance = squares / self.free
        pivots = np.append(np.einsum("aii->ai", blocks), factor.diagonal())
        deviance = 2 * np.log(pivots).sum() + self.free * np.log(variance)

        # The slope for a root is 2 (Z'PZ - Z'Pyy'PZ / variance) root, summed over its levels.
        weights = np.append(-effects, 1)
        shrunk = self.own @ whitener.transpose(0, 2, 1) @ whitener
        left = self._times_roots(self.crossed - shrunk @ self.crossed, roots)
        explained = (left.reshape(-1, len(gram))[:, :-1] @ inverse).reshape(*left.shape[:2], -1)
        own = (self.own - shrunk @ self.own).sum(axis=0)
        own -= np.einsum("aim,ajm->ij", explained, left[..., :-1])
        residuals = left @ weights
        slopes = [(own - residuals.T @ residuals / variance) @ first]
        for span, root in zip(self.spans, roots, strict=True):
            rows, columns = (m[span].reshape(-1, len(root), m.shape[1]) for m in (half, inverse))
            residuals = rows @ weights
            own = np.einsum("aim,ajm->ij", rows[..., :-1], columns)
            slopes.append(own - residuals.T @ residuals @ root / variance)
        fixed = slice(self.random, None)
        covariance = variance * inverse[fixed, fixed]
        return Solution(deviance, 2 * self._flat(slopes), effects[fixed], covariance, variance)

    def lowest(self) -> Floats:
        """The `theta` with the least deviance."""
        levels = 4 * self.terms[0].size  # It makes the curvature about 1, as the search expects.

        def scaled(theta: Floats) -> tuple[float, Floats]:
            solution = self.at(theta)
            return solution.deviance / levels, solution.gradient / levels

        found = minimize(
            scaled,
            self.start,
            jac=True,
            method="SLSQP",
            bounds=[(-LARGEST_ROOT, LARGEST_ROOT)] * len(self.start),
            options={"ftol": 1e-8 / levels, "maxiter": 200},
        )
        return np.asarray(found.x)

    def _times_roots(self, matrix: Floats, roots: list[Floats]) -> Floats:
        """Multiply each level's columns by its term's root."""
        product = matrix.copy()
        for span, root in zip(self.spans, roots, strict=True):
            part = matrix[..., span]
            product[..., span] = (part.reshape(-1, len(root)) @ root).reshape(part.shape)
        return product

    def _flat(self, matrices: list[Floats]) -> Floats:
        return np.concatenate([m[lower] for m, lower in zip(matrices, self.lower, strict=True)])
