"""The sentences that a verifier learns from, drawn afresh for each epoch."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inductdb.store.arrays import Indices, Mask

# A rated cell is drawn in proportion to its value plus this, so that zeros are seen too.
ZERO_WEIGHT = 0.08
RATED_CELLS = 100_000


@dataclass(frozen=True)
class Norms:
    """Values from 0 to 1. Where people `listed` features, a 0 only means that nobody did."""

    items: Sequence[str]
    features: Sequence[str]
    values: NDArray[np.float32]
    listed: bool


@dataclass(frozen=True)
class Examples:
    item: Indices
    feature: Indices
    label: NDArray[np.float32]


class Lessons:
    """Several norms over one list of items and features, with some items held out of all."""

    def __init__(self, sources: Sequence[Norms], holdout: float, seed: int) -> None:
        self.sources, self.seed = sources, seed
        self.items = sorted({item for source in sources for item in source.items})
        self.features = sorted({feature for source in sources for feature in source.features})
        order = np.random.default_rng(seed).permutation(len(self.items))
        self.held_out = order < round(holdout * len(self.items))
        self.places = [
            (np.searchsorted(self.items, s.items), np.searchsorted(self.features, s.features))
            for s in sources
        ]
        self.true = np.zeros((len(self.items), len(self.features)), bool)
        self.listed = []
        for source, (items, features) in zip(sources, self.places, strict=True):
            if source.listed:
                rows, columns = np.nonzero(source.values)
                item, feature = items[rows], features[columns]
                new = ~self.true[item, feature]  # A pair that two norms list is taught once.
                self.true[item, feature] = True
                self.listed.append((items, item[new], feature[new]))

    def epoch(self, number: int) -> Examples:
        return self._draw(~self.held_out, np.random.default_rng([self.seed, 0, number]))

    def test(self) -> Examples:
        return self._draw(self.held_out, np.random.default_rng([self.seed, 1]))

    def catch_up(self, epochs: int) -> Examples:
        """What the held-out items missed in so many epochs, mixed into one epoch of the rest."""
        random, everyone = np.random.default_rng([self.seed, 3]), np.ones(len(self.items), bool)
        parts = []
        for examples in (self._draw(everyone, random) for _ in range(epochs)):
            missed = self.held_out[examples.item]
            keep = missed | (random.random(len(missed)) < 1 / epochs)
            parts.append([column[keep] for column in astuple(examples)])
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))

    def _draw(self, allowed: NDArray[np.bool_], random: np.random.Generator) -> Examples:
        parts: list[tuple[NDArray[Any], ...]] = [
            (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        ]
        for concepts, item, feature in self.listed:
            concepts = np.extract(allowed[concepts], concepts)
            item, feature = _of(allowed[item], item, feature)
            if not len(item):
                continue
            # Each negative keeps the feature and takes another concept of the same norms.
            other = random.choice(concepts, len(item))
            for _ in range(10):
                clash = self.true[other, feature]
                other[clash] = random.choice(concepts, clash.sum())
            other, negated = _of(~self.true[other, feature], other, feature)
            parts += [(item, feature, np.ones(len(item))), (other, negated, np.zeros(len(other)))]
        for source, (items, features) in zip(self.sources, self.places, strict=True):
            kept: Mask = allowed[items]
            if source.listed or not kept.any():
                continue
            values = source.values[kept]
            weights = values.ravel().astype(float) + ZERO_WEIGHT
            count = min(values.size, round(RATED_CELLS * kept.mean()))
            cells = random.choice(values.size, count, p=weights / weights.sum())
            rows, columns = np.unravel_index(cells, values.shape)
            item, feature, label = items[kept][rows], features[columns], values[rows, columns]
            parts.append((item, feature, label))
        item, feature, label = map(np.concatenate, zip(*parts, strict=True))
        return Examples(item, feature, label.astype(np.float32))


def _of(keep: NDArray[np.bool_], item: Indices, feature: Indices) -> tuple[Indices, Indices]:
    return item[keep], feature[keep]
