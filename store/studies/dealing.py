"""Dealing rows into lists, so that all are seen equally often however few lists get used."""

import math
from collections.abc import Sequence

import numpy as np

FEWEST_LISTS = 120
"""Enough that few people get the same rows together."""


def deal(pairs: Sequence[str], groups: Sequence[str], trials: int) -> list[list[int]]:
    """Lists of `trials` rows, by their numbers. Each row has one of the `pairs` and `groups`.

    A list has at most one row of a pair, and as even a share of each group as coverage allows.
    """
    pair, group = (np.unique(names, return_inverse=True)[1] for names in (pairs, groups))
    group_size, random = np.bincount(group)[group], np.random.default_rng(0)
    times_dealt, lists = np.zeros(len(pair)), []
    for _ in range(max(FEWEST_LISTS, 2 * math.ceil(len(pair) / trials))):
        # The row with the lowest rank is next. The smaller weights only break ties: first comes how
        # often it and its pair were dealt, then how much of its group the list has, then chance.
        of_pair = np.bincount(pair, times_dealt) / np.bincount(pair)
        rank, rows = times_dealt + of_pair[pair] + 1e-9 * random.random(len(pair)), []
        for _ in range(trials):
            rows.append(row := int(rank.argmin()))
            rank[pair == pair[row]] = np.inf
            same_group = group == group[row]
            rank[same_group] += 0.1 / group_size[row]
        times_dealt[rows] += 1
        lists.append(sorted(rows))
    return lists
