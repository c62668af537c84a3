"""Feature vectors from a stored verifier."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from inductdb.store.arrays import Matrix
from inductdb.store.entities import files
from inductdb.store.entities.spaces.space import Space
from inductdb.workers.backends.machine import Machine

if TYPE_CHECKING:
    from inductdb.workers.backends.neural.engine import Verifier
    from inductdb.workers.backends.neural.hardware import Hardware


def compute_vectors(space: Space, items: list[str], machine: Machine) -> Matrix:
    """Each item's logit on every feature of a verifier space."""
    hardware = machine.hardware
    folder = files.local_folder(space.db, space.details["files"])
    return _verifier(folder, tuple(space.features), hardware).logits(items)


@lru_cache(maxsize=2)
def _verifier(folder: Path, features: tuple[str, ...], hardware: "Hardware") -> "Verifier":
    from inductdb.workers.backends.neural.engine import Classifier, Verifier

    return Verifier(Classifier.load(folder, hardware), features)
