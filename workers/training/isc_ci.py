"""Training an ensemble of ISC-CI networks on a stored space."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from pydantic import Field
from safetensors.numpy import save

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, files
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import InputError
from inductdb.store.language.names import feature_text
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import Machine, require_torch
from inductdb.workers.training.recipe import Recipe

CUT_OFF, FEWEST_OWNERS = 0.75, 4


class IscCiRecipe(Recipe):
    kind: ClassVar[str] = "isc-ci"
    makes: ClassVar[str] = "network"

    space: str
    items: list[str] | None = None
    """For a space that takes any word, which to learn."""
    networks: int = Field(5, ge=1, le=100)
    episodes: int = Field(500_000, ge=1)
    seed: int = Field(0, ge=0)

    def train(self, db: Database, machine: Machine, owner: str) -> Callable[[], Entry]:
        require_torch()
        from inductdb.workers.backends.neural.episodes import train_network

        space = open_space(db, self.space)
        space.require_probabilities("isc-ci")
        items = self.items or space.items()
        values = space.probabilities(space.values(items))
        kept = (values > CUT_OFF).sum(axis=0) >= FEWEST_OWNERS
        if not space.has_features or kept.sum() < 2:
            raise InputError(
                f"{space.entry.name} has too few features that {FEWEST_OWNERS} items have at over "
                "three quarters of the scale. Check that scale, or use --space."
            )
        graded = values[:, (values >= 0.5).sum(axis=0) >= FEWEST_OWNERS]
        with progress("Training", self.networks * self.episodes) as advance:

            def report(episodes: float) -> None:
                machine.check()
                advance(episodes)

            networks = [
                train_network(graded, values[:, kept] > CUT_OFF, self.episodes, seed, report)
                for seed in range(self.seed, self.seed + self.networks)
            ]
        stacked = {name: np.stack([network[name] for network in networks]) for name in networks[0]}
        details = {
            "space": space.entry.name,
            "matrix": space.matrix_digest,
            "recipe": self.model_dump(exclude={"name", "items"}),
            "items": items,
            "features": [
                feature_text(f) for f, keep in zip(space.features, kept, strict=True) if keep
            ],
            "files": {"network.safetensors": files.put(db, save(stacked))},
        }
        digest = catalogue.digest_of(details["files"], items, space.matrix_digest)
        read = [space.entry.id]
        return lambda: catalogue.add(db, self.makes, self.name, digest, details, owner, read)[0]
