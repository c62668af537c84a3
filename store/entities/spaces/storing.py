"""Storing a space: its matrix of vectors, and the version that gives it a name."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from psycopg.types.json import Jsonb
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.arrays import Matrix
from inductdb.store.db.bulk import copy_frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import ITEM_FORMS, MATRICES, SPACES
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry, digest_of
from inductdb.store.entities.spaces.space import ARRAY_HEADER, FLOAT4_OID, FORM_COLUMNS, read_forms


def add_matrix(
    db: Database,
    kind: str,
    features: list[str],
    items: Sequence[str] = (),
    values: Matrix | None = None,
    details: dict[str, Any] | None = None,
    owner: str | None = None,
) -> int:
    """Store a matrix unless its content is there already, and return its id."""
    order = sorted(range(len(items)), key=items.__getitem__)
    items = [items[place] for place in order]
    values = np.empty(0, np.float32) if values is None else np.ascontiguousarray(values[order])
    digest = digest_of(kind, features, items, hashlib.sha256(values.data).hexdigest(), details)
    db.lock(f"matrix {digest}")
    matrix_id: int = db.value(select(MATRICES.c.id).filter_by(digest=digest))
    if matrix_id is None:
        row = insert(MATRICES).values(
            digest=digest,
            kind=kind,
            features=features,
            details=Jsonb(details or {}),
            owner=owner or func.session_user(),
        )
        matrix_id = db.value(row.returning(MATRICES.c.id))
        write_vectors(db, matrix_id, items, values)
    return matrix_id


def write_vectors(
    db: Database, matrix_id: int, items: Sequence[str], values: Matrix, batch_id: int | None = None
) -> None:
    width = values.shape[-1]
    array = np.full(ARRAY_HEADER + 2 * width, 4, ">i4")
    array[:ARRAY_HEADER] = 1, 0, FLOAT4_OID, width, 1
    statement = "COPY store.vectors (matrix_id, item, vector, batch_id) FROM STDIN (FORMAT binary)"
    with db.connection.cursor().copy(statement) as copy:
        copy.set_types(["int4", "text", "bytea", "int4"])  # The array goes as ready-made bytes.
        for item, vector in zip(items, values, strict=True):
            array.view(">f4")[ARRAY_HEADER + 1 :: 2] = vector
            copy.write_row([matrix_id, item, array.tobytes(), batch_id])


def add_space(
    db: Database,
    name: str,
    matrix_id: int,
    scale: float,
    threshold: float,
    details: dict[str, Any],
    new_forms: pd.DataFrame | None = None,
    owner: str | None = None,
    sources: Collection[int] = (),
) -> tuple[Entry, bool]:
    """A version of a space. It keeps the aliases and wording of the version before."""
    forms = read_forms(db, catalogue.lock_name(db, "space", name))
    if new_forms is not None:
        forms = pd.concat([forms, new_forms[FORM_COLUMNS]])
        # An alias has one item, and an item one plural and one display form. The newest holds.
        subject = forms["text"].where(forms["form"] == "alias", forms["item"])
        forms = forms[~forms.assign(item=subject).duplicated(["form", "item"], keep="last")]
    matrix_digest = db.value(select(MATRICES.c.digest).filter_by(id=matrix_id))
    digest = digest_of(matrix_digest, float(scale), float(threshold), sorted(forms.values.tolist()))
    entry, new = catalogue.add(db, "space", name, digest, details, owner, sources)
    if new:
        row = {"matrix_id": matrix_id, "scale": scale, "threshold": threshold}
        db.execute(insert(SPACES).values(entry_id=entry.id, **row))
        copy_frame(db, ITEM_FORMS, forms.assign(entry_id=entry.id))
    return entry, new
