"""How near a property is to each feature, by GloVe vectors or a sentence encoder."""

import csv
import json
import re
import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load, load_file, save, save_file

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, files
from inductdb.store.entities.assets import Embedding
from inductdb.store.entities.spaces.space import Matrix, Space
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError
from inductdb.store.language.names import feature_text
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import require_torch
from inductdb.workers.modelling.scores import Floats

Encoder = Callable[[list[str]], Matrix]


def import_embedding(
    db: Database, source: str | Path, name: str, *, dry_run: bool = False
) -> Summary:
    """Store a GloVe text file, or a sentence encoder from a folder or the Hugging Face hub."""
    catalogue.check_name(name)
    with tempfile.TemporaryDirectory() as folder, progress("Storing the embedding"):
        if Path(source).is_file():
            stored = _convert_glove(Path(source), Path(folder))
        else:
            require_torch()
            from inductdb.workers.backends.neural.sentence_encoder import copy_encoder

            stored = {"dimensions": copy_encoder(str(source), Path(folder))}
        with db.transaction(rollback=dry_run):
            saved = files.put_folder(db, Path(folder))
            details = {"source": Path(source).name, "files": saved}
            entry, new = catalogue.add(db, "embedding", name, catalogue.digest_of(saved), details)
    return Summary(entry, new, stored, dry_run=dry_run)


def _convert_glove(path: Path, folder: Path) -> dict[str, int]:
    try:
        table = pd.read_csv(
            path, sep=" ", header=None, index_col=0, quoting=csv.QUOTE_NONE, dtype={0: str},
            na_filter=False,
        )  # fmt: skip
        vectors = np.ascontiguousarray(table.to_numpy(np.float32))
        if vectors.shape[1] < 2 or not np.isfinite(vectors).all():
            raise ValueError("its vectors are too short or not finite")
    except ValueError as error:
        raise InputError(
            f"{path.name} is not a GloVe file ({str(error).strip()}). "
            "Each line needs a word and then its numbers, with spaces between."
        ) from None
    save_file({"vectors": vectors}, folder / "glove.safetensors")
    (folder / "words.json").write_text(json.dumps(list(table.index)))
    return {"words": len(vectors), "dimensions": vectors.shape[1]}


@lru_cache(maxsize=2)
def _encoder(folder: Path) -> Encoder:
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


class Relevance:
    """Cosines between a property and the features of one space."""

    def __init__(self, embedding: Embedding, space: Space) -> None:
        self.encode = _encoder(embedding.folder())
        self.features = self._feature_vectors(embedding, space).astype(float)

    def of(self, property: str) -> Floats | None:
        """None where the embedding knows none of the property's words."""
        vector = self._unit([property])[0]
        return self.features @ vector if vector.any() else None

    def _unit(self, texts: list[str]) -> Matrix:
        vectors = self.encode(texts)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)

    def _feature_vectors(self, embedding: Embedding, space: Space) -> Matrix:
        """Computed by the first who needs them, and stored for the whole lab."""
        db, key = space.db, [space.matrix_id, embedding.digest]
        query = "SELECT file FROM store.feature_embeddings WHERE (matrix_id, embedding) = (%s, %s)"
        if digest := db.value(query, key):
            return load(files.get(db, digest))["vectors"]
        with progress("Embedding the features"):
            vectors = self._unit([feature_text(feature) for feature in space.features])
        if db.value("SELECT has_table_privilege('store.files', 'INSERT')"):
            db.execute(
                "INSERT INTO store.feature_embeddings VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
                [*key, files.put(db, save({"vectors": vectors}))],
            )
        return vectors
