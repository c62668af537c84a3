"""Models that read a space. A subclass writes its formula; names and batching are done here."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import PrivateAttr, model_validator

from inductdb.store.arrays import Floats, Indices
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.language.arguments import Arguments
from inductdb.store.language.names import Unmatched, feature_text
from inductdb.workers.modelling.grouping import groups
from inductdb.workers.modelling.items import Items, Lexicon, lexicon_of, load_items
from inductdb.workers.modelling.model import Model
from inductdb.workers.modelling.scores import Scores


class Unscorable(Exception):
    """Raised by a formula, to give a whole block this reason in place of scores."""


@dataclass(frozen=True)
class Block:
    """All that a formula reads: arguments with one property, and equally many premises.

    Names are row numbers into `items.values`, which has a vector for each.
    """

    items: Items
    premises: Indices
    """A row for each argument, and a column for each premise."""
    conclusion: Indices
    property: str
    """Blank, unless the model `reads_property`."""
    relevance: Floats | None = None
    """For a worded property, what the model's `relevance` says of each feature."""
    negatives: Indices = field(default_factory=lambda: np.empty((0, 0), np.intp))
    """As `premises`, for the negative ones. It has no column unless the model `takes_negatives`."""


class VectorModel(Model):
    space_settings: ClassVar[tuple[str, ...]] = ("scale", "threshold")
    """The settings of the space that the formula reads, and so its fingerprint covers."""
    needs_features: ClassVar[bool] = True
    """If not, it also takes a table of rated similarities."""

    space: Space
    taxonomy: Taxonomy | None = None

    _loaded: tuple[list[str], Items] | None = PrivateAttr(None)

    @abstractmethod
    def formula(self, block: Block) -> Floats | Scores:
        """A score for each argument of the block, from the block and the model's fields alone."""

    def contributions(self, block: Block) -> Floats | None:
        """For a block of one argument, what each feature adds to its score."""
        return None

    def relevance(self, property: str) -> Floats | None:
        """How much each feature has to do with a worded property. It may raise `Unscorable`."""
        return None

    def background(self) -> list[str]:
        """Items that the formula reads, whatever the arguments are."""
        return []

    def needed(self, names: Iterable[str]) -> set[str]:
        """All the items that the formula reads, for arguments with these."""
        return {*names, *self.background()}

    def objection(self, name: str) -> str | None:
        """Why an item that has a vector still cannot be scored."""
        return None

    @model_validator(mode="after")
    def _check_space(self) -> Self:
        if self.needs_features and not self.space.has_features:
            raise ValueError(
                f"it needs features, and {self.space.entry.name} holds {self.space.kind}. "
                "Name another space with space=NAME"
            )
        return self

    @cached_property
    def lexicon(self) -> Lexicon:
        return lexicon_of(self.space, self.taxonomy)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {
            f"space {name}": getattr(self.space, name) for name in self.space_settings
        }

    def chosen_on(self) -> list[str]:
        return [*super().chosen_on(), *self.space.chosen_on]

    def batch_size(self) -> int:
        return 200_000

    def vectors_needed(self, names: Callable[[], list[str]]) -> list[tuple[Space, list[str]]]:
        if not self.lexicon.space.any_word:
            return []
        return [(self.space, sorted(self.needed(map(self.lexicon.resolve, names()))))]

    def cautions(self, names: Callable[[], list[str]]) -> list[str]:
        if not self.lexicon.space.any_word:
            return []
        return self.space.cautions(sorted(set(map(self.lexicon.resolve, names()))))

    def score(self, arguments: Arguments) -> Scores:
        items, places, problems = self._match(arguments.names)
        scores = Scores.empty(len(arguments))
        if (places < 0).any():
            unusable = np.append(places < 0, False)  # Padding indexes the last one.
            for column in (
                arguments.conclusion,
                *arguments.negatives.T,
                *arguments.premises.T[::-1],
            ):
                scores.refuse(rows := unusable[column], problems[column[rows]])
        for negative in arguments.negatives.T:
            same = (places[arguments.premises] == places[negative, None]) & (
                arguments.premises >= 0
            )
            opposed = same.any(axis=1) & (negative >= 0) & pd.isna(scores.reasons)
            scores.refuse(opposed, "one item is both a positive and a negative premise")
        usable = np.flatnonzero(pd.isna(scores.reasons))
        kinds = arguments.counts() + arguments.negative_counts() * (arguments.premises.shape[1] + 1)
        if self.reads_property():
            kinds += arguments.property * (kinds.max(initial=0) + 1)
        for group in groups(kinds[usable]):
            rows = usable[group]
            try:
                with np.errstate(divide="ignore", invalid="ignore"):
                    found = self.formula(self._block(items, places, arguments, rows))
                if isinstance(found, Scores):
                    scores.put(rows, found)
                else:
                    scores.values[rows] = found
            except Unscorable as reason:
                scores.refuse(rows, str(reason))
        return scores

    def explain(self, argument: Arguments) -> pd.DataFrame | None:
        parts = self.contributions(self.block_of(argument))
        return None if parts is None else self.shares(parts)

    def shares(self, parts: Floats) -> pd.DataFrame:
        """Each `feature` that is in words, with its `share` of the sum of these parts."""
        features = map(feature_text, self.space.features)
        shares = pd.DataFrame({"feature": features, "share": parts / (np.abs(parts).sum() or 1)})
        return shares[self.space.worded]

    def block_of(self, argument: Arguments) -> Block:
        """One argument that has a score, as a formula sees it."""
        items, places, _ = self._match(argument.names)
        return self._block(items, places, argument, np.arange(1))

    def load(self, names: list[str]) -> Items:
        """The vectors of these items. A model may transform them here, once for a whole batch."""
        return load_items(self.lexicon, tuple(names))

    def _block(self, items: Items, places: Indices, arguments: Arguments, rows: Indices) -> Block:
        (first,) = arguments.take(rows[:1])
        premises = places[arguments.premises[rows, : len(first.premises)]]
        property = first.property if self.reads_property() else ""
        relevance = self.relevance(property) if property else None
        negatives = places[arguments.negatives[rows, : len(first.negatives)]]
        conclusion = places[arguments.conclusion[rows]]
        return Block(items, premises, conclusion, property, relevance, negatives)

    def _match(self, names: list[str]) -> tuple[Items, Indices, np.ndarray]:
        """The vectors, and for each name its row, or else -1 and the reason."""
        found, problems = {}, np.full(len(names), None)
        for n, name in enumerate(names):
            try:
                found[n] = self.lexicon.resolve(name)
            except Unmatched as reason:
                problems[n] = str(reason)
        needed = sorted(self.needed(found.values()))
        # The batches of a large set have the same items, so they share one Gram matrix.
        if self._loaded is None or self._loaded[0] != needed:
            self._loaded = needed, self.load(needed)
        items, places = self._loaded[1], np.full(len(names), -1)
        for n, name in found.items():
            problems[n] = f"{name!r} has no features" if name in items.featureless else None
            problems[n] = problems[n] or self.objection(name)
            places[n] = -1 if problems[n] else items.places[name]
        return items, places, problems


class CosineModel(VectorModel):
    """A model of angles and lengths, which can read a verifier's logits as well."""

    space_settings: ClassVar[tuple[str, ...]] = ()

    values: Literal["probability", "logit"] = "probability"

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if self.values == "logit" and not self.space.has_logits:
            raise ValueError("only a verifier has logits. Leave values=logit out")
        return self

    def load(self, names: list[str]) -> Items:
        return load_items(self.lexicon, tuple(names), logits=self.values == "logit")

    def identity(self) -> dict[str, Any]:
        rated = not (self.needs_features or self.space.compares_by_cosine)
        return super().identity() | ({"space scale": self.space.scale} if rated else {})
