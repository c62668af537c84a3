"""Completing stored norms, so that any word has a vector over their features."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field
from safetensors.numpy import save_file

from inductdb.store import limits
from inductdb.store.arrays import Matrix
from inductdb.store.db.database import Database
from inductdb.store.entities import files
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.errors import InputError
from inductdb.store.progress import progress
from inductdb.workers.backends.completion import fit
from inductdb.workers.backends.embeddings import load_encoder
from inductdb.workers.backends.machine import Machine, require_torch
from inductdb.workers.backends.neural.lessons import Norms
from inductdb.workers.backends.vectors import COMPLETION_FILE, embed_words
from inductdb.workers.training.recipe import Recipe
from inductdb.workers.training.sources import read_norms

MPNET = "sentence-transformers/all-mpnet-base-v2"
FEWEST_ITEMS, WORDS_A_STEP = 3, 1_000


class CompletionRecipe(Recipe):
    kind: ClassVar[str] = "completion"
    makes: ClassVar[str] = "space"

    encoder: str
    norms: list[str] = Field(min_length=1)

    def train(self, db: Database, machine: Machine, owner: str) -> Callable[[], Entry]:
        require_torch()
        from inductdb.workers.backends.neural.sentence_encoder import copy_encoder

        norms = read_norms([open_space(db, name) for name in self.norms], "a completion")
        for name, one in zip(self.norms, norms, strict=True):
            _check(name, one)
        words = sorted({word for one in norms for word in one.items})
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            with progress("Loading the encoder"):
                copy_encoder(self.encoder, folder, half=True)
            embedded = _embed(folder, words, machine)
            with progress("Completing the norms"):
                fitted = fit(words, embedded, norms)
                save_file(fitted.completion.arrays, folder / COMPLETION_FILE)
                saved = files.put_folder(db, folder)
        learnt = {key: fitted.completion.arrays[key].tolist() for key in ("weights", "usual")}
        learnt |= {"files": saved, "words": words, "far": fitted.far}
        details = {
            "recipe": self.model_dump(exclude={"name"}),
            "words": len(words),
            "explained when left out": dict(
                zip(self.norms, np.round(fitted.explained, 3).tolist(), strict=True)
            ),
        }

        def store() -> Entry:
            matrix_id = add_matrix(db, self.kind, fitted.features, details=learnt, owner=owner)
            return add_space(db, self.name, matrix_id, 1, 0.5, details, owner=owner)[0]

        return store


def _check(name: str, norms: Norms) -> None:
    if not FEWEST_ITEMS <= len(norms.items) <= limits.COMPLETED_ITEMS:
        raise InputError(
            f"{name} has {len(norms.items):,} items, and a completion learns from "
            f"{FEWEST_ITEMS} to {limits.COMPLETED_ITEMS:,} in each space. Choose with --norms."
        )
    if (norms.values == norms.values[0]).all():
        raise InputError(f"All the items of {name} have the same features. Choose with --norms.")


def _embed(encoder: Path, words: list[str], machine: Machine) -> Matrix:
    parts = []
    with progress("Reading the words", len(words)) as advance:
        for start in range(0, len(words), WORDS_A_STEP):
            machine.check()
            parts.append(embed_words(encoder, words[start : start + WORDS_A_STEP]))
            advance(len(parts[-1]))
    load_encoder.cache_clear()  # Its memory is wanted for the solve.
    return np.vstack(parts)
