"""Dealing rows into lists, so that all are seen equally often however few lists get used."""

from collections.abc import Sequence

import numpy as np

FEWEST_LISTS = 120
"""Enough that few people get the same rows together."""


def deal(pairs: Sequence[str], groups: Sequence[str], trials: int) -> list[list[int]]:
    """Lists of `trials` rows, by their numbers. Each row has one of the `pairs` and `groups`.

    A list has at most one row of a pair, and as even a share of each group as coverage allows.
    """
    pair, group = (np.unique(names, return_inverse=True)[1] for names in (pairs, groups))
    sizes, random = np.bincount(group), np.random.default_rng(0)
    times_dealt, lists = np.zeros(len(pair)), []
    for _ in range(max(FEWEST_LISTS, 2 * -(-len(pair) // trials))):
        # First go the rows and pairs that were dealt least, and of those, the emptiest group's.
        of_pair = np.bincount(pair, times_dealt) / np.bincount(pair)
        rank = times_dealt + of_pair[pair] + 1e-9 * random.random(len(pair))
        taken, rows = 0 * sizes, []
        for _ in range(trials):
            rows.append(row := int(np.argmin(rank + (taken / sizes)[group] / 10)))
            rank[pair == pair[row]] = np.inf
            taken[group[row]] += 1
        times_dealt[rows] += 1
        lists.append(sorted(rows))
    return lists
