"""Limiting how often one address may ask."""

import time
from collections import Counter


class Rate:
    """Counts that start again with each period. Addresses stay in memory no longer than that."""

    def __init__(self, most: int, seconds: float) -> None:
        self.most, self.seconds = most, seconds
        self.period, self.counts = 0.0, Counter[str]()

    def allows(self, address: str) -> bool:
        if (period := time.monotonic() // self.seconds) != self.period:
            self.period, self.counts = period, Counter()
        self.counts[address] += 1
        return self.counts[address] <= self.most

    def refund(self, address: str) -> None:
        self.counts[address] = max(0, self.counts[address] - 1)
