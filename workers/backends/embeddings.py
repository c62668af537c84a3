"""How near a property is to each feature, by GloVe vectors or a sentence encoder."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from inductdb.store.arrays import Floats, Matrix, unit_rows
from inductdb.store.entities.assets import Embedding
from inductdb.store.entities.spaces.embedded_features import (
    keep_embedded_features,
    read_embedded_features,
)
from inductdb.store.entities.spaces.space import Space
from inductdb.store.formats.word_vectors import read_word_vectors
from inductdb.store.language.names import feature_text
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import has_torch, require_torch

Encoder = Callable[[list[str]], Matrix]


def copy_embedding(source: str | Path, folder: Path) -> dict[str, int]:
    """Write a GloVe file or a sentence encoder to a folder, as it is stored. Returns its sizes."""
    if Path(source).is_file():
        return _convert_glove(Path(source), folder)
    require_torch()
    from inductdb.workers.backends.neural.sentence_encoder import copy_encoder

    return {"dimensions": copy_encoder(str(source), folder)}


def _convert_glove(path: Path, folder: Path) -> dict[str, int]:
    words, vectors = read_word_vectors(path)
    save_file({"vectors": vectors}, folder / "glove.safetensors")
    (folder / "words.json").write_text(json.dumps(words))
    return {"words": len(vectors), "dimensions": vectors.shape[1]}


@lru_cache(maxsize=2)
def load_encoder(folder: Path) -> Encoder:
    if not (folder / "glove.safetensors").exists():
        require_torch()
        from inductdb.workers.backends.neural.sentence_encoder import SentenceEncoder

        return SentenceEncoder(folder)
    vectors = load_file(folder / "glove.safetensors")["vectors"]
    rows = {word: row for row, word in enumerate(json.loads((folder / "words.json").read_text()))}

    def encode(texts: list[str]) -> Matrix:
        known = ([rows[w] for w in re.findall(r"\w+", text.lower()) if w in rows] for text in texts)
        return np.array([vectors[words].sum(axis=0) for words in known])

    return encode


def can_encode(embedding: Embedding) -> bool:
    """A sentence encoder needs torch, and GloVe does not."""
    return has_torch() or "words.json" in embedding.entry.details["files"]


@dataclass(frozen=True)
class Relevance:
    """Cosines between a property and the features of one space."""

    encode: Encoder
    features: Floats

    def of(self, property: str) -> Floats | None:
        """None where the embedding knows none of the property's words."""
        vector = unit_rows(self.encode([property]))[0]
        return self.features @ vector if vector.any() else None


def load_relevance(embedding: Embedding, space: Space) -> Relevance:
    """The first who needs a space's features embedded does it for the whole lab."""
    encode = load_encoder(embedding.folder())
    if (features := read_embedded_features(space, embedding)) is None:
        with progress("Embedding the features"):
            features = unit_rows(encode([feature_text(feature) for feature in space.features]))
        keep_embedded_features(space, embedding, features)
    return Relevance(encode, features.astype(float))
