"""The ISC-CI network of Giallanza, Rogers and Cohen. Scoring with it needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from safetensors.numpy import load_file

from inductdb.store.arrays import Floats, Indices, Matrix, sigmoid
from inductdb.store.db.database import Database
from inductdb.store.entities.assets import Network
from inductdb.store.entities.spaces.space import Space
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.grouping import chunks, distinct_rows
from inductdb.workers.modelling.items import Items, Lexicon
from inductdb.workers.modelling.vector_model import Block, VectorModel

Weights = dict[str, Floats]


@dataclass(eq=False)
class ItemLayers(Space):
    """The space as the network sees it: each item's layer in every member of the ensemble.

    Even of a verifier, it knows only the items that it learnt.
    """

    names: list[str]
    layers: Matrix

    def items(self) -> list[str]:
        return self.names

    def stored(self, items: Sequence[str]) -> Matrix:
        return self.layers[np.searchsorted(self.names, items)]


class IscCi(VectorModel):
    """ISC-CI: the yes-probability of a network that infers a context from the premises."""

    space_settings: ClassVar[tuple[str, ...]] = ()
    probability: ClassVar[bool] = True

    network: Network

    @classmethod
    def complete(cls, db: Database, given: dict[str, str]) -> dict[str, str]:
        return {"space": Network.open(db, given.get("network")).entry.details["space"]} | given

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        if self.network.entry.details["matrix"] != self.space.matrix_digest:
            trained_on = self.network.entry.details["recipe"]["space"]
            raise ValueError(
                f"it was trained on other vectors. Train again, or give space={trained_on}"
            )
        return self

    @cached_property
    def ensemble(self) -> list[Weights]:
        stacked = load_file(self.network.folder() / "network.safetensors")
        seeds = range(len(stacked["item"]))
        return [{name: tensor[n].astype(float) for name, tensor in stacked.items()} for n in seeds]

    @cached_property
    def lexicon(self) -> Lexicon:
        space = {field.name: getattr(self.space, field.name) for field in fields(Space)}
        layers = np.hstack([member["item"] for member in self.ensemble]).astype(np.float32)
        names = self.network.entry.details["items"]
        learned = ItemLayers(**space, names=names, layers=layers)
        return Lexicon(learned, self.taxonomy)

    def formula(self, block: Block) -> Floats:
        sets, place = distinct_rows(block.premises)
        total = np.zeros(len(place))
        for w, layer in self._members(block.items):
            query = layer @ w["query.weight"].T + w["query.bias"]
            control = _context(w, layer, sets) @ w["control.weight"].T + w["control.bias"]
            for part in chunks(len(place), query.shape[1]):
                inputs = query[block.conclusion[part]] + control[place[part]]
                dependent = np.maximum(0, inputs)
                total[part] += sigmoid(dependent @ w["answer.weight"][0])
        return total / len(self.ensemble)

    def explain(self, argument: Arguments) -> pd.DataFrame:
        """The context that was inferred: the probability of each feature being the shared one."""
        from scipy.special import softmax

        block = self.block_of(argument)
        guesses = [
            softmax(_context(w, layer, block.premises)[0] @ w["guess.weight"].T + w["guess.bias"])
            for w, layer in self._members(block.items)
        ]
        features = self.network.entry.details["features"]
        return pd.DataFrame({"feature": features, "share": np.mean(guesses, axis=0)})

    def _members(self, items: Items) -> list[tuple[Weights, Floats]]:
        layers = np.hsplit(items.values.astype(float), len(self.ensemble))
        return list(zip(self.ensemble, layers, strict=True))


def _context(w: Weights, layer: Floats, premises: Indices) -> Floats:
    """A lone premise is padded with zeros, as the authors do, which halves it."""
    total = sum((layer[premise] for premise in premises.T[1:]), layer[premises[:, 0]])
    mean = total / max(2, premises.shape[1])
    inputs = mean @ w["context.weight"].T + w["context.bias"]
    return np.asarray(np.maximum(0, inputs))
