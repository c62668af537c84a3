"""Seeded draws of a property over items, kept as one bit each, so that counting them is quick.

An item's bits depend on its own name and vector alone, and never on what it is drawn beside.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inductdb.store.arrays import Floats, Indices, Matrix
from inductdb.workers.modelling.grouping import BLOCK_CELLS, chunks

Bits = NDArray[np.uint64]
WORD = 64
BASIS = 64
"""A random value for each feature and draw would take too long. So draws come in blocks, each of
which mixes this many. Every draw is still Gaussian, with the exact covariance."""
FEWEST_BLOCKS, MOST_BLOCKS, RANDOM_VALUES = 64, 1024, 2**24
GRID = 256
"""Sums of whole numbers are exact, whereas rounding would depend on the size of the batch."""


def draw(
    vectors: Matrix | Floats, names: Sequence[str], noise: float, threshold: float, draws: int
) -> Bits:
    """For each item, in which draws it is above the `threshold`.

    Each item has variance 1, and two have (1 - `noise`) times their cosine as covariance.
    """
    directions = vectors.astype(float)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    directions *= np.sqrt(1 - noise) / np.where(lengths > 0, lengths, 1)
    features = directions.shape[1]
    affordable = 2 ** int(np.log2(RANDOM_VALUES / BASIS / features))
    blocks = min(max(FEWEST_BLOCKS, affordable), MOST_BLOCKS)

    random = np.random.default_rng(0)
    mixtures = random.standard_normal((BASIS, draws // blocks))
    mixtures = np.rint(GRID * mixtures / np.linalg.norm(mixtures, axis=0)).astype(np.float32)
    own = [np.random.default_rng(list(hashlib.md5(name.encode()).digest())) for name in names]
    bits = np.empty((len(names), blocks, draws // blocks // 8), np.uint8)
    for some in chunks(blocks, BASIS * max(features, len(names)), BLOCK_CELLS):
        count = len(range(blocks)[some])
        basis = directions @ random.standard_normal((count * BASIS, features), np.float32).T
        basis += np.sqrt(noise) * np.array([each.standard_normal(count * BASIS) for each in own])
        whole = np.rint(GRID * basis).astype(np.float32).reshape(len(names), count, BASIS)
        for rows in chunks(len(names), count * mixtures.shape[1], 2**20):
            above = whole[rows].reshape(-1, BASIS) @ mixtures > threshold * GRID**2
            bits[rows, some] = np.packbits(above, axis=1).reshape(-1, count, bits.shape[2])
    return bits.reshape(len(names), -1).view(np.uint64)


def by_size(bits: Bits, world: Indices) -> tuple[Bits, Bits, Floats]:
    """Rearrange the draws so that those of one word hold equally many items of the `world`.

    That leaves gaps. Returns the bits, a row that is 1 outside the gaps, and each word's size.
    """
    sizes = np.zeros(bits.shape[1] * WORD, np.int32)
    for row in world:
        sizes += _unpacked(bits[row])
    distinct, counts = np.unique(sizes, return_counts=True)
    words = -(-counts // WORD)
    gaps = WORD * words - counts
    places = np.arange(len(sizes)) + np.repeat(gaps.cumsum() - gaps, counts)
    source = np.full(WORD * words.sum(), len(sizes))
    source[places] = np.argsort(sizes, kind="stable")

    def rearranged(row: Bits) -> Bits:
        return np.packbits(np.append(_unpacked(row), np.uint8(0)).take(source)).view(np.uint64)

    every = rearranged(~np.zeros_like(bits[0]))
    return np.array(list(map(rearranged, bits))), every, np.repeat(distinct, words).astype(float)


def total(bits: Bits, weights: Floats | None = None) -> NDArray[Any]:
    """How many bits each row has. With `weights`, each counts as much as that of its word."""
    counts = np.bitwise_count(bits)
    return counts.sum(axis=1, dtype=np.uint32) if weights is None else np.vecdot(counts, weights)


def _unpacked(row: Bits) -> NDArray[np.uint8]:
    return np.unpackbits(row.view(np.uint8))
