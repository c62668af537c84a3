"""Computing vectors, for each kind of space that takes any word."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from safetensors.numpy import load_file

from inductdb.store.arrays import Matrix, unit_rows
from inductdb.store.entities import files
from inductdb.store.entities.spaces.joined import side_by_side
from inductdb.store.entities.spaces.space import Space
from inductdb.store.jobs.routing import Needs
from inductdb.workers.backends.completion import PHRASE, Completion
from inductdb.workers.backends.embeddings import load_encoder
from inductdb.workers.backends.machine import Machine

COMPLETION_FILE = "completion.safetensors"


@dataclass(frozen=True)
class Method:
    compute: Callable[[Space, list[str], Machine], Matrix]
    """The items' vectors, as they are stored."""
    needs: Needs
    values_a_batch: int


def _verify(space: Space, items: list[str], machine: Machine) -> Matrix:
    hardware, folder = machine.hardware, _folder(space)
    from inductdb.workers.backends.neural.engine import Classifier, Verifier
    from inductdb.workers.backends.neural.memory import loaded

    key = folder, tuple(space.features), hardware
    verifier = loaded(key, lambda: Verifier(Classifier.load(folder, hardware), space.features))
    return verifier.logits(items)


def _complete(space: Space, items: list[str], machine: Machine) -> Matrix:
    folder = _folder(space)
    return _completion(folder).vectors(embed_words(folder, items))


def _encode(space: Space, items: list[str], machine: Machine) -> Matrix:
    return unit_rows(load_encoder(_folder(space))(items))


def _join(space: Space, items: list[str], machine: Machine) -> Matrix:
    return side_by_side(space.parts, items)


METHODS = {
    "verifier": Method(_verify, Needs(("torch",), gpu=True), 130_000),
    "completion": Method(_complete, Needs(("torch",)), 4_000_000),
    "encoder": Method(_encode, Needs(("torch",)), 400_000),
    "any-word joined": Method(_join, Needs(), 4_000_000),
}


def is_slow(space: Space) -> bool:
    """Whether computing its vectors is work for a GPU."""
    parts = (is_slow(part.space) for part in space.parts)
    return space.any_word and (METHODS[space.kind].needs.gpu or any(parts))


def embed_words(encoder: Path, words: list[str]) -> Matrix:
    """Words as a completion reads them."""
    return unit_rows(load_encoder(encoder)([PHRASE.format(word) for word in words]))


def _folder(space: Space) -> Path:
    return files.local_folder(space.db, space.details["files"])


@lru_cache(maxsize=2)
def _completion(folder: Path) -> Completion:
    return Completion(load_file(folder / COMPLETION_FILE))
