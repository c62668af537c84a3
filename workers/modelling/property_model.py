"""Models that weigh features by how near their embeddings are to a worded property's."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from inductdb.store.arrays import Floats
from inductdb.store.entities.assets import Embedding
from inductdb.workers.backends.embeddings import Relevance, load_relevance
from inductdb.workers.modelling.vector_model import CosineModel, Unscorable


class PropertyModel(CosineModel):
    """Its blocks carry, as `relevance`, the cosine between the property and each feature."""

    weights: Literal["paper", "sharp", "none"] = "paper"
    embedding: Embedding | None = None

    def relevance(self, property: str) -> Floats:
        if self.embedded is None:
            raise Unscorable(
                "a worded property needs an embedding: run `inductdb import embedding`, "
                "or take it as blank with weights=none"
            )
        if (cosines := self.embedded.of(property)) is None:
            raise Unscorable("the embedding has none of the property's words: use weights=none")
        worded = self.space.worded  # In a join, the others count as averagely relevant.
        return np.where(worded, cosines, cosines[worded].mean())

    @cached_property
    def embedded(self) -> Relevance | None:
        return load_relevance(self.embedding, self.space) if self.embedding else None

    def reads_property(self) -> bool:
        return self.weights != "none" and bool(self.space.worded.any())

    def identity(self) -> dict[str, Any]:
        return super().identity() | ({} if self.reads_property() else {"embedding": None})
