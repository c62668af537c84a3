"""Tversky's contrast model."""

from dataclasses import replace
from typing import ClassVar, Self

from pydantic import Field, model_validator

from inductdb.store.arrays import Floats
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.vector_model import Block, Unscorable, VectorModel


class Contrast(VectorModel):
    """Tversky's contrast: theta |A & B| - alpha |A - B| - beta |B - A|, for one premise A."""

    space_settings: ClassVar[tuple[str, ...]] = ("threshold",)

    theta: float = Field(1, ge=0)
    alpha: float = Field(0.5, ge=0)
    beta: float = Field(0.5, ge=0)

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        self.space.require_presence("contrast")
        return self

    def load(self, names: list[str]) -> Items:
        items = super().load(names)
        return replace(items, values=self.space.present(items.values))

    def formula(self, block: Block) -> Floats:
        if block.premises.shape[1] > 1:
            raise Unscorable("contrast compares one premise with the conclusion")
        a, b, count = block.premises[:, 0], block.conclusion, block.items.dot
        return self._contrast(count(a, b), count.squares[a], count.squares[b])

    def contributions(self, block: Block) -> Floats:
        a, b = block.items.values[[block.premises[0, 0], block.conclusion[0]]].astype(float)
        return self._contrast(a * b, a, b)

    def _contrast(self, both: Floats, a: Floats, b: Floats) -> Floats:
        return self.theta * both - self.alpha * (a - both) - self.beta * (b - both)
