"""Spaces: an ordered list of features, with one vector for each item."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from inductdb.store.db.bulk import copy_frame, frame
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry, digest_of
from inductdb.store.errors import InputError, NoVectorError, listing
from inductdb.store.language.names import Vocabulary, fold

Matrix = NDArray[np.float32]
FORM_COLUMNS = ["form", "item", "text"]
# Postgres sends a real[] as a header of five integers, then a length and a value for each element.
ARRAY_HEADER, FLOAT4_OID = 5, 700


@dataclass(eq=False)
class Space:
    """One version of a space. Its kind is `norms`, `similarities` or `verifier`."""

    entry_kind: ClassVar[str] = "space"
    db: Database
    entry: Entry
    matrix_id: int
    kind: str
    matrix_digest: str
    scale: float
    threshold: float

    @classmethod
    def open(cls, db: Database, name: str | None = None) -> Self:
        entry = catalogue.find(db, cls.entry_kind, name)
        row = db.row(
            "SELECT m.id, m.kind, m.digest, s.scale, s.threshold FROM store.spaces s"
            " JOIN store.matrices m ON m.id = s.matrix_id WHERE s.entry_id = %s",
            [entry.id],
        )
        return cls(db, entry, *row)

    @cached_property
    def features(self) -> list[str]:
        return list(self._of_matrix("features"))

    @cached_property
    def network(self) -> dict[str, Any]:
        """A verifier's weight files, and the words that it was trained on."""
        return dict(self._of_matrix("details"))

    def _of_matrix(self, column: str) -> Any:
        return self.db.value(f"SELECT {column} FROM store.matrices WHERE id = %s", [self.matrix_id])

    @cached_property
    def _has_negatives(self) -> bool:
        query = "SELECT true FROM store.vectors WHERE matrix_id = %s AND 0 > ANY (vector) LIMIT 1"
        return self.kind == "norms" and bool(self.db.value(query, [self.matrix_id]))

    def require_non_negative(self, reader: str) -> None:
        """For whatever reads a value as the chance that an item has a feature."""
        if self._has_negatives:
            raise InputError(
                f"{self.entry.name} has negative values, and {reader} needs values from 0 up. "
                "Import it on such a scale, or use a model of cosines, such as overlap or scm."
            )

    def items(self) -> list[str]:
        """The items that have a vector. For a verifier the list grows."""
        query = "SELECT item FROM store.vectors WHERE matrix_id = %s"
        return sorted(self.db.column(query, [self.matrix_id]))

    @cached_property
    def forms(self) -> pd.DataFrame:
        return read_forms(self.db, self.entry)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Other names for items. A plural or display form is one too, unless an alias takes it."""
        ranked = self.forms.sort_values(["form", "item"], ascending=False)
        return dict(zip(map(fold, ranked["text"]), ranked["item"], strict=True))

    @property
    def digest(self) -> str:
        """Covers the vectors and what names mean, but neither scale nor threshold."""
        return digest_of(self.matrix_digest, self.aliases)

    def vocabulary(self, categories: Collection[str] = (), words: Iterable[str] = ()) -> Vocabulary:
        """The names that can be scored. `words` helps a verifier to find singulars."""
        if self.kind == "verifier":
            familiar = [*self.network["words"], *words]
            return Vocabulary(familiar, self.aliases, categories, open_ended=True)
        return Vocabulary(self.items(), self.aliases, categories)

    def stored(self, items: Sequence[str]) -> Matrix:
        """The items' vectors as they are stored: for a verifier, logits."""
        rows = self.db.connection.execute(
            "SELECT item, array_send(vector) FROM store.vectors"
            " WHERE matrix_id = %s AND item = ANY (%s)",
            [self.matrix_id, list(items)],
            binary=True,
        )
        found = dict(rows.fetchall())
        if missing := sorted(set(items) - set(found)):
            raise NoVectorError(f"{self.entry.name} has no vector yet for {listing(missing)}.")
        matrix = np.empty((len(items), len(self.features)), np.float32)
        for row, item in zip(matrix, items, strict=True):
            row[:] = np.frombuffer(found[item], ">f4")[ARRAY_HEADER + 1 :: 2]
        return matrix

    def values(self, items: Sequence[str]) -> Matrix:
        """The items' vectors on the space's scale: for a verifier, probabilities."""
        stored = self.stored(items)
        if self.kind == "verifier":
            np.reciprocal(1 + np.exp(-np.maximum(stored, -80)), out=stored)
        return stored


def read_forms(db: Database, entry: Entry | None) -> pd.DataFrame:
    query = "SELECT form, item, text FROM store.item_forms WHERE entry_id = %s"
    return frame(db, query, [entry.id if entry else None]).sort_values(FORM_COLUMNS)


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
    matrix_id: int = db.value("SELECT id FROM store.matrices WHERE digest = %s", [digest])
    if matrix_id is None:
        matrix_id = db.value(
            "INSERT INTO store.matrices (digest, kind, features, details, owner)"
            " VALUES (%s, %s, %s, %s, coalesce(%s, session_user)) RETURNING id",
            [digest, kind, features, Jsonb(details or {}), owner],
        )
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
) -> tuple[Entry, bool]:
    """A version of a space. It keeps the aliases and wording of the version before."""
    forms = read_forms(db, catalogue.lock_name(db, "space", name))
    if new_forms is not None:
        forms = pd.concat([forms, new_forms[FORM_COLUMNS]])
        # An alias has one item, and an item one plural and one display form. The newest holds.
        subject = forms["text"].where(forms["form"] == "alias", forms["item"])
        forms = forms[~forms.assign(item=subject).duplicated(["form", "item"], keep="last")]
    matrix_digest = db.value("SELECT digest FROM store.matrices WHERE id = %s", [matrix_id])
    digest = digest_of(matrix_digest, float(scale), float(threshold), sorted(forms.values.tolist()))
    entry, new = catalogue.add(db, "space", name, digest, details, owner)
    if new:
        db.execute(
            "INSERT INTO store.spaces (entry_id, matrix_id, scale, threshold)"
            " VALUES (%s, %s, %s, %s)",
            [entry.id, matrix_id, scale, threshold],
        )
        copy_frame(db, "store.item_forms", forms.assign(entry_id=entry.id))
    return entry, new
