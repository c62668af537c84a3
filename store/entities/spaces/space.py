"""Spaces: an ordered list of features, with one vector for each item."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sqlalchemy import any_, func, select

from inductdb.store.arrays import Floats, Mask, Matrix, unit_rows
from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import ITEM_FORMS, MATRICES, VECTORS
from inductdb.store.db.statements import among, as_python_sorts
from inductdb.store.entities.catalogue import Entry, digest_of
from inductdb.store.errors import InputError, NoVectorError, listing
from inductdb.store.language.names import Vocabulary, fold

FORM_COLUMNS = ["form", "item", "text"]
# Postgres sends a real[] as a header of five integers, then a length and a value for each element.
ARRAY_HEADER, FLOAT4_OID = 5, 700


@dataclass(eq=False)
class Space:
    """One version of a space. Ask it what it can do, and never what kind it is."""

    entry_kind: ClassVar[str] = "space"
    kind: ClassVar[str]
    has_features: ClassVar[bool] = True
    """If not, a vector is the item's rated similarity to each item."""
    any_word: ClassVar[bool] = False
    """Whether any word can get a vector, which is computed when it is first needed."""
    has_logits: ClassVar[bool] = False
    """Whether `stored` gives the logits of `values`."""
    can_teach: ClassVar[bool] = False
    """Whether a completion or a verifier may be trained on it."""
    weighs_features: ClassVar[bool] = False
    """Whether its values already make some features count for more than others."""
    chosen_on: ClassVar[tuple[str, ...]] = ()
    """The sets that this kind's constants were chosen on."""

    db: Database
    entry: Entry
    matrix_id: int
    matrix_digest: str
    scale: float
    threshold: float
    open_other: Callable[[Database, str], Space]
    """For a space that is made of others."""

    @cached_property
    def features(self) -> list[str]:
        return list(self.db.value(select(MATRICES.c.features).filter_by(id=self.matrix_id)))

    @cached_property
    def details(self) -> dict[str, Any]:
        """What its kind keeps beside the vectors, such as the `files` of a network."""
        return dict(self.db.value(select(MATRICES.c.details).filter_by(id=self.matrix_id)))

    @cached_property
    def forms(self) -> pd.DataFrame:
        """The `form` (alias, plural or display), `item` and `text` of each other name."""
        return read_forms(self.db, self.entry)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Other names for items. A plural or display form is one too, unless an alias takes it."""
        aliases: dict[str, str] = {}
        for _, item, text in self.forms.values.tolist():  # Aliases come first.
            aliases.setdefault(fold(text), item)
        return aliases

    @cached_property
    def parts(self) -> list[Part]:
        """The spaces that it is made of, if it is joined."""
        return []

    @cached_property
    def worded(self) -> Mask:
        """Which features are in words. Nothing can weigh the others by a property."""
        return np.ones(len(self.features), bool)

    @cached_property
    def signed(self) -> bool:
        """Whether any value is below 0."""
        query = select(VECTORS.c.item).filter_by(matrix_id=self.matrix_id)
        return bool(self.db.rows(query.where(any_(VECTORS.c.vector) < 0).limit(1)))

    @property
    def digest(self) -> str:
        """Covers the vectors and what names mean, but neither scale nor threshold."""
        return digest_of(self.matrix_digest, self.aliases)

    def items(self) -> list[str]:
        """The items that have a vector. With `any_word`, the list grows."""
        return sorted(self.db.column(select(VECTORS.c.item).filter_by(matrix_id=self.matrix_id)))

    def population(self, taxonomy_items: Sequence[str]) -> list[str]:
        """The items that stand for the whole world. This list never grows."""
        return self.items()

    def vocabulary(self, categories: Collection[str] = (), words: Iterable[str] = ()) -> Vocabulary:
        """The names that can be scored. With `any_word`, `words` helps it to find singulars."""
        return Vocabulary(self.items(), self.aliases, categories)

    def stored(self, items: Sequence[str]) -> Matrix:
        """The items' vectors as they are stored."""
        query = select(VECTORS.c.item, func.array_send(VECTORS.c.vector))
        query = query.filter_by(matrix_id=self.matrix_id).where(among(VECTORS.c.item, items))
        found = dict(self.db.execute(query, binary=True).fetchall())
        if missing := sorted(set(items) - set(found)):
            raise NoVectorError(f"{self.entry.name} has no vector yet for {listing(missing)}.")
        matrix = np.empty((len(items), len(self.features)), np.float32)
        for row, item in zip(matrix, items, strict=True):
            row[:] = np.frombuffer(found[item], ">f4")[ARRAY_HEADER + 1 :: 2]
        return matrix

    def values(self, items: Sequence[str]) -> Matrix:
        """The items' vectors on the space's scale."""
        return self.stored(items)

    def similarities(self, first: Matrix, second: Matrix, second_items: Sequence[str]) -> Floats:
        """Of each row of `first` to each row of `second`, which are both `values`: the cosine.

        A kind with a measure of its own gives that, up to `scale`. SCM and the generators use it.
        """
        return np.asarray(unit_rows(first).astype(float) @ unit_rows(second).astype(float).T)

    @property
    def compares_by_cosine(self) -> bool:
        """If so, a model may work similarities out from dot products, which is quicker."""
        return type(self).similarities is Space.similarities

    def probabilities(self, values: Matrix) -> Matrix:
        """From `values`, the chance that each item has each feature."""
        return np.asarray(np.minimum(values / np.float32(self.scale), 1))

    def present(self, values: Matrix) -> Matrix:
        """From `values`, 1 where an item counts as having a feature, and else 0."""
        return (values >= np.float32(self.threshold)).astype(np.float32)

    def cautions(self, items: Sequence[str]) -> list[str]:
        """What someone who scores these items should know of their vectors."""
        return []

    def require_presence(self, reader: str) -> None:
        """Raise unless `present` makes sense here. `reader` names what needs it."""
        self.require_probabilities(reader)

    def require_probabilities(self, reader: str) -> None:
        """Raise unless `probabilities` makes sense here. `reader` names what needs them."""
        if self.signed:
            raise InputError(
                f"{self.entry.name} has negative values, and {reader} needs values from 0 up. "
                "Choose another space. This one suits models of cosines, such as overlap and scm."
            )


@dataclass(frozen=True)
class Part:
    space: Space
    factor: float
    """What its values are multiplied by, so that each part counts the same."""

    def own_names(self, items: Sequence[str]) -> list[str]:
        return list(map(self.space.vocabulary().match, items))


def read_forms(db: Database, entry: Entry | None) -> pd.DataFrame:
    columns = ITEM_FORMS.c[*FORM_COLUMNS]
    query = select(*columns).filter_by(entry_id=entry.id if entry else None)
    return frame(db, query.order_by(*as_python_sorts(*columns)))
