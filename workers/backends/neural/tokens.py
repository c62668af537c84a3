"""Token ids for many sentences, in batches of one length that need no padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from inductdb.store.arrays import Indices

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length. What follows a row's length in `ids` means nothing."""

    ids: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]], device: torch.device = CPU) -> Self:
        lengths = np.array([len(row) for row in rows], np.int64)
        ids = np.zeros((len(rows), lengths.max(initial=0)), np.int64)
        ids[np.arange(ids.shape[1]) < lengths[:, None]] = [id for row in rows for id in row]
        return cls(torch.from_numpy(ids).to(device), torch.from_numpy(lengths).to(device))

    def by_length(self) -> Iterator[tuple[Tensor, Tensor]]:
        """For each length, the places of its rows, in order, and those rows as a matrix."""
        counts = self.lengths.bincount().tolist()
        for length, places in enumerate(self.lengths.argsort(stable=True).split(counts)):
            if len(places):
                yield places, self.ids[places, :length]

    def lists(self, places: Tensor) -> list[list[int]]:
        rows = zip(self.ids[places].tolist(), self.lengths[places].tolist(), strict=True)
        return [ids[:length] for ids, length in rows]


class Splicer:
    """The ids of `<item> <feature>`, from items and features that are each tokenized once.

    Tokenizers split at spaces first, so the halves cannot affect each other. One that does not
    is found out by a check, and is then given whole sentences.
    """

    def __init__(self, tokenizer: Any, features: Sequence[str], device: torch.device = CPU) -> None:
        self.tokenizer, self.features, self.device = tokenizer, features, device
        probe = tokenizer("a", return_special_tokens_mask=True)
        ids, special = probe["input_ids"], probe["special_tokens_mask"]
        self.opening = ids[: special.index(0)]
        closing = ids[len(ids) - special[::-1].index(0) :]
        tails = self._bare([f" {feature}" for feature in features])
        self.tails = Ragged.of([ids + closing for ids in tails], device)

    def _bare(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self.tokenizer(list(texts), add_special_tokens=False)["input_ids"])

    def sentences(self, items: Sequence[str], item: Indices, feature: Indices) -> Ragged:
        """One sentence for each pair of an index into `items` and one into the features."""
        heads = Ragged.of([self.opening + ids for ids in self._bare(items)], self.device)
        spliced = self._splice(
            heads, *(torch.tensor(i, device=self.device) for i in (item, feature))
        )
        one_of_each = np.zeros(len(items), np.intp)
        one_of_each[item] = np.arange(len(item))
        sample = np.union1d(one_of_each, np.arange(min(64, len(item))))
        if spliced.lists(torch.tensor(sample)) == self._whole(items, item[sample], feature[sample]):
            return spliced
        return Ragged.of(self._whole(items, item, feature), self.device)

    def _whole(self, items: Sequence[str], item: Indices, feature: Indices) -> list[list[int]]:
        texts = [f"{items[i]} {self.features[f]}" for i, f in zip(item, feature, strict=True)]
        return list(self.tokenizer(texts)["input_ids"])

    def _splice(self, heads: Ragged, item: Tensor, feature: Tensor) -> Ragged:
        starts, width = heads.lengths[item], self.tails.ids.shape[1]
        ids = torch.nn.functional.pad(heads.ids, (0, width))[item]
        columns = starts[:, None] + torch.arange(width, device=self.device)
        ids.scatter_(1, columns, self.tails.ids[feature])
        return Ragged(ids, starts + self.tails.lengths[feature])
