"""A space's features as an embedding sees them: computed once, and kept for the whole lab."""

from safetensors.numpy import load, save
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.arrays import Matrix
from inductdb.store.db.schema import FEATURE_EMBEDDINGS, FILES
from inductdb.store.entities import files
from inductdb.store.entities.assets import Embedding
from inductdb.store.entities.spaces.space import Space


def read_embedded_features(space: Space, embedding: Embedding) -> Matrix | None:
    """A row for each feature, or None if nobody has computed them yet."""
    key = {"matrix_id": space.matrix_id, "embedding": embedding.digest}
    digest = space.db.value(select(FEATURE_EMBEDDINGS.c.file).filter_by(**key))
    return load(files.get(space.db, digest))["vectors"] if digest else None


def keep_embedded_features(space: Space, embedding: Embedding, vectors: Matrix) -> None:
    """A reader may judge arguments, but stores nothing."""
    db = space.db
    if db.value(select(func.has_table_privilege(FILES.fullname, "INSERT"))):
        row = insert(FEATURE_EMBEDDINGS).values(
            matrix_id=space.matrix_id,
            embedding=embedding.digest,
            file=files.put(db, save({"vectors": vectors})),
        )
        db.execute(row.on_conflict_do_nothing())
