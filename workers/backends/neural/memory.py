"""Making do with a device's memory: which networks stay loaded, and how large a batch can be."""

import gc
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from inductdb.store.errors import InductDBError
from inductdb.store.progress import log

MOST_LOADED = 3
OUT_OF_MEMORY = (torch.OutOfMemoryError, MemoryError)
_loaded: dict[Hashable, Any] = {}
"""The one in use comes last."""


class TooLarge(InductDBError, MemoryError):
    def __str__(self) -> str:
        return "The device has too little free memory for this model. Use another, or the CPU."


def loaded[Network](key: Hashable, load: Callable[[], Network]) -> Network:
    """A network that is loaded once, since jobs with different ones take turns on a worker."""
    while key not in _loaded:
        unload(keep=MOST_LOADED - 1)
        try:
            _loaded[key] = load()
        except OUT_OF_MEMORY:
            if not unload():
                raise TooLarge from None
    network: Network = _loaded.pop(key)
    _loaded[key] = network
    return network


def unload(keep: int = 0) -> bool:
    """Drop all but the networks that were used last, and say whether there were any to drop."""
    unused = list(reversed(_loaded))[keep:]
    for key in unused:
        del _loaded[key]
    if unused:
        gc.collect()
    return bool(unused)


@dataclass
class Batcher:
    """Runs so many tokens at a time, and fewer once the device has run out of memory."""

    tokens: int

    def run[Result](
        self, compute: Callable[[slice], Result], rows: int, tokens_a_row: int = 1
    ) -> Iterator[Result]:
        start = 0
        while start < rows:
            size = min(rows - start, max(1, self.tokens // tokens_a_row))
            try:
                result = compute(slice(start, start + size))
            except OUT_OF_MEMORY:
                if unload(keep=1):
                    continue
                if size == 1:
                    raise TooLarge from None
                self.tokens = size * tokens_a_row // 2
                log.warning("Out of memory. Going on with %d tokens a batch.", self.tokens)
            else:
                start += size
                yield result
