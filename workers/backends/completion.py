"""Completing norms: kernel ridge regression from the embedding of a word to its features.

`docs/words.md` has the formulas, and `docs/results.md` says how the constants were chosen.
Stored spaces compute their vectors with these constants, so other values need a new kind of space.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.arrays import Matrix, unit_rows
from inductdb.store.entities.spaces.completion import GROWTH, LENGTH, evidence
from inductdb.workers.backends.neural.lessons import Norms

# An encoder was trained on sentences, and reads a lone word as often by its spelling as its sense.
PHRASE = "facts about a {}"
SHARPNESS, RIDGE = 1.5, 0.1
LANDMARKS, LANDMARK_RIDGE = 2_500, 3.0
"""At most so many known words become features, as in `resembles: coffee`."""


@dataclass
class Completion:
    """All that it learnt. Arrays are by name, as safetensors stores them."""

    arrays: dict[str, NDArray[Any]]

    def vectors(self, embedded: Matrix) -> Matrix:
        """From unit embeddings to the values of a `CompletionSpace`."""
        cosines = embedded @ self.arrays["known"].T
        weights = self.arrays["weights"]
        chances = np.zeros((len(embedded), len(weights)), np.float32)
        for n in range(sum(name.startswith("rows") for name in self.arrays)):
            rows, columns, solution, mean, share = (
                self.arrays[f"{name} {n}"]
                for name in ("rows", "columns", "solution", "mean", "share")
            )
            chances[:, columns] += share * (_kernel(cosines[:, rows]) @ solution + mean).clip(0, 1)
        resembles = ((embedded - self.arrays["centre"]) @ self.arrays["landmarks"].T).clip(min=0)
        distance = 1 - cosines.max(axis=1, keepdims=True)
        length = LENGTH + GROWTH * distance
        return np.hstack(
            [weights * evidence(chances, self.arrays["usual"]), length * unit_rows(resembles)]
        )


@dataclass
class Fitted:
    completion: Completion
    features: list[str]
    explained: list[float]
    """For each set of norms, the share of its variance that is predicted for a word left out."""
    far: float
    """Words left out at more than this distance were predicted half as well as the average."""


def fit(words: Sequence[str], embedded: Matrix, norms: Sequence[Norms]) -> Fitted:
    """`embedded` has a unit row for each of `words`, which include every item of the norms."""
    features = pd.Index(dict.fromkeys(feature for one in norms for feature in one.features))
    arrays: dict[str, NDArray[Any]] = {"known": embedded}
    squared_weights, usual = np.zeros((2, len(norms), len(features)), np.float32)
    trials = []
    for n, one in enumerate(norms):
        rows, columns = pd.Index(words).get_indexer(one.items), features.get_indexer(one.features)
        mean, solution, trial = _solve(embedded[rows], one.values)
        arrays |= {f"rows {n}": rows, f"columns {n}": columns}
        arrays |= {f"mean {n}": mean, f"solution {n}": np.ascontiguousarray(solution)}
        del solution
        usual[n, columns] = mean + 1 / len(rows)
        # Each set of norms has an equal share of its items' squared length.
        taught = evidence(one.values, usual[n, columns])
        squared_weights[n, columns] = 1 / (len(norms) * np.vecdot(taught, taught).mean())
        trials.append(trial)
    # A feature that several sets of norms have is their weighted mean, and has all their weight.
    total = squared_weights.sum(axis=0)
    shares = squared_weights / total
    arrays |= {f"share {n}": share[arrays[f"columns {n}"]] for n, share in enumerate(shares)}
    arrays |= {"weights": np.sqrt(total), "usual": (shares * usual).sum(axis=0)}
    chosen = np.unique(np.linspace(0, len(words) - 1, LANDMARKS).round().astype(np.intp))
    arrays["centre"] = embedded.mean(axis=0)
    arrays["landmarks"] = _landmarks(unit_rows(embedded[chosen] - arrays["centre"]))
    names = [*features, *(f"resembles: {words[row]}" for row in chosen.tolist())]
    explained = [float(trial["gain"].mean()) for trial in trials]
    return Fitted(Completion(arrays), names, explained, _far(pd.concat(trials)))


def _kernel(cosines: Matrix) -> Matrix:
    """In place, since that of 20,000 items takes 1.6 GB."""
    cosines -= 1
    cosines *= SHARPNESS
    return np.exp(cosines, out=cosines)


def _solve(embedded: Matrix, chances: Matrix) -> tuple[Matrix, Matrix, pd.DataFrame]:
    """The mean, the regression's weights, and each item's `distance` and `gain` when left out.

    The gain is how much of its squared error goes, against guessing the mean, over the average.
    """
    from scipy import linalg

    cosines = embedded @ embedded.T
    np.fill_diagonal(cosines, -1)
    distance = 1 - cosines.max(axis=1)
    kernel = _kernel(cosines)
    np.fill_diagonal(kernel, 1 + RIDGE)
    mean = chances.mean(axis=0)
    centred = np.subtract(chances, mean, order="F")
    guessing = np.vecdot(centred, centred)
    root = linalg.cholesky(kernel.T, overwrite_a=True, check_finite=False)
    solution = linalg.cho_solve((root, False), centred, overwrite_b=True, check_finite=False)
    # Leaving an item out needs no new fit: its error is its weights over the inverse's diagonal.
    inverse_root, _ = linalg.lapack.strtri(root, overwrite_c=True)
    diagonal = np.einsum("ij,ij->i", inverse_root, inverse_root)
    errors = np.vecdot(solution, solution) / diagonal**2
    gain = (guessing - errors) / guessing.mean()
    return mean, solution, pd.DataFrame({"distance": distance, "gain": gain})


def _landmarks(centred: Matrix) -> Matrix:
    """A direction for each word, with what many words share turned down."""
    spread = centred.T @ centred + LANDMARK_RIDGE * np.eye(centred.shape[1])
    return np.ascontiguousarray(unit_rows(np.linalg.solve(spread, centred.T).T))


def _far(trials: pd.DataFrame) -> float:
    """The least distance beyond which the mean gain is under half of that of all the items."""
    farthest_first = trials.sort_values("distance", ascending=False)
    poor = farthest_first["gain"].expanding().mean() < trials["gain"].mean() / 2
    return float(min([trials["distance"].max(), *farthest_first["distance"][poor]]))
