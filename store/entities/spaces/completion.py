"""Norms, completed for any word from the embedding of its name.

A vector has two parts. On a feature of the norms, its value is a weight times `evidence`. The later
features say which known words it resembles, and count for more the farther it is from them all.
"""

from collections.abc import Sequence

import numpy as np

from inductdb.store.arrays import Matrix
from inductdb.store.entities.spaces.any_word import AnyWordSpace
from inductdb.store.errors import listing

TELLING = 10
"""A chance of so many times the feature's usual one is half way to telling all that it can."""
# The second part's length is LENGTH + GROWTH * distance, where the first part's is about 1.
LENGTH, GROWTH = 0.15, 2.0
ITEMS_AT_ONCE = 1_000


def evidence(chances: Matrix, usual: Matrix) -> Matrix:
    """People list few of the rare features that a thing has, so there a small chance says much."""
    return np.asarray(chances / (chances + TELLING * usual) + chances / 2, np.float32)


def chances_from(evidence: Matrix, usual: Matrix) -> Matrix:
    """The inverse of `evidence`, which is the root of a quadratic."""
    half_way = TELLING * usual
    b = 1 + half_way / 2 - evidence
    return np.asarray(np.sqrt(b**2 + 2 * evidence * half_way) - b, np.float32)


class CompletionSpace(AnyWordSpace):
    """Its `details` have `files`, each feature's `weights` and `usual` chance, and `far`."""

    kind = "completion"
    signed = False
    weighs_features = True
    chosen_on = ("bhatia2023-ratings", "bhatia2023-effects", "leuven-similarity")

    def probabilities(self, values: Matrix) -> Matrix:
        weights, usual = (np.array(self.details[key], np.float32) for key in ("weights", "usual"))
        named, resemblances = np.hsplit(values, [len(weights)])
        return np.hstack([chances_from(named / weights, usual), resemblances]).clip(0, 1)

    def present(self, values: Matrix) -> Matrix:
        return super().present(self.probabilities(values))

    def distances(self, items: Sequence[str]) -> list[float]:
        """For each item, one minus its cosine to the nearest word that the space learnt from."""
        resemblances = self.stored(items)[:, len(self.details["weights"]) :]
        return list((np.linalg.norm(resemblances, axis=1) - LENGTH) / GROWTH)

    def cautions(self, items: Sequence[str]) -> list[str]:
        new = sorted({*items} & {*self.items()} - {*self.details["words"]})
        far = [
            item
            for some in (new[n : n + ITEMS_AT_ONCE] for n in range(0, len(new), ITEMS_AT_ONCE))
            for item, distance in zip(some, self.distances(some), strict=True)
            if distance > self.details["far"]
        ]
        problem = f"Far from all that {self.entry.name} learnt from, so their features are guesses"
        return super().cautions(items) + ([f"{problem}: {listing(far)}"] if far else [])
