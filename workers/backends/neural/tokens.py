"""Token ids for many sentences, in batches of one length that need no padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length. What follows a row's length in `ids` means nothing."""

    ids: Indices
    lengths: Indices

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        lengths = np.array([len(row) for row in rows], np.int64)
        ids = np.zeros((len(rows), lengths.max(initial=0)), np.int64)
        ids[np.arange(ids.shape[1]) < lengths[:, None]] = [id for row in rows for id in row]
        return cls(ids, lengths)

    def rows(self, places: Indices) -> Indices:
        """Rows that have one length, as a matrix."""
        return self.ids[places, : self.lengths[places[0]]]


def by_length(lengths: Indices) -> Iterator[Indices]:
    """The places of each length, in order."""
    order = np.argsort(lengths, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)


class Splicer:
    """The ids of `<item> <feature>`, from items and features that are each tokenized once.

    Tokenizers split at spaces first, so the halves cannot affect each other. One that does not
    is found out by a check, and is then given whole sentences.
    """

    def __init__(self, tokenizer: Any, features: Sequence[str]) -> None:
        self.tokenizer, self.features = tokenizer, features
        probe = tokenizer("a", return_special_tokens_mask=True)
        ids, special = probe["input_ids"], probe["special_tokens_mask"]
        self.opening = ids[: special.index(0)]
        closing = ids[len(ids) - special[::-1].index(0) :]
        self.tails = Ragged.of([ids + closing for ids in self._bare([f" {f}" for f in features])])

    def _bare(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self.tokenizer(list(texts), add_special_tokens=False)["input_ids"])

    def sentences(self, items: Sequence[str], item: Indices, feature: Indices) -> Ragged:
        """One sentence for each pair of an index into `items` and one into the features."""
        heads = Ragged.of([self.opening + ids for ids in self._bare(items)])
        spliced = self._splice(heads, item, feature)
        sample = np.union1d(np.unique(item, return_index=True)[1], np.arange(min(64, len(item))))
        expected = self._whole(items, item[sample], feature[sample])
        found = (spliced.ids[n, : spliced.lengths[n]].tolist() for n in sample)
        return spliced if list(found) == expected else Ragged.of(self._whole(items, item, feature))

    def _whole(self, items: Sequence[str], item: Indices, feature: Indices) -> list[list[int]]:
        texts = [f"{items[i]} {self.features[f]}" for i, f in zip(item, feature, strict=True)]
        return list(self.tokenizer(texts)["input_ids"])

    def _splice(self, heads: Ragged, item: Indices, feature: Indices) -> Ragged:
        head_lengths, width = heads.lengths[item], self.tails.ids.shape[1]
        ids = np.empty((len(item), heads.ids.shape[1] + width), np.int64)
        for places in by_length(head_lengths):
            length = head_lengths[places[0]]
            ids[places, :length] = heads.ids[item[places], :length]
            ids[places, length : length + width] = self.tails.ids[feature[places]]
        return Ragged(ids, head_lengths + self.tails.lengths[feature])
