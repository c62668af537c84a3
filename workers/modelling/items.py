"""From the names in arguments to vectors, by way of a space and a taxonomy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from inductdb.store.arrays import Indices, Matrix
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.language.names import Unmatched, Vocabulary, singulars
from inductdb.workers.modelling.products import Products


class Lexicon:
    """A taxonomy in a space's own names. Members that the space lacks are left out."""

    def __init__(self, space: Space, taxonomy: Taxonomy | None) -> None:
        self.space = space
        contents, leaves = (taxonomy.contents, taxonomy.items) if taxonomy else ({}, [])
        self.vocabulary = space.vocabulary(contents, leaves)
        self.rows = None if space.any_word else set(space.items())

        without_categories = space.vocabulary(words=leaves)
        in_space = {name: without_categories.get(name) for name in leaves}
        self.categories = _category_names(contents, without_categories, set(in_space.values()))
        in_space |= self.categories

        # All that each category holds, itself included, and then only the items among that.
        self.contents: dict[str, set[str]] = {}
        for category, inside in contents.items():
            names = {found for name in (category, *inside) if (found := in_space[name])}
            self.contents.setdefault(self.categories[category], set()).update(names)
        self.members = {
            category: sorted(names - self.contents.keys())
            for category, names in self.contents.items()
        }
        self.leaves = sorted({name for names in self.members.values() for name in names})

    def has_row(self, name: str) -> bool:
        return self.rows is None or name in self.rows

    def resolve(self, name: str) -> str:
        found = self.vocabulary.match(name)
        found = self.categories.get(found, found)
        if not self.has_row(found) and not self.members[found]:
            raise Unmatched(f"the space has no member of the category {found!r}")
        return found


def _category_names(
    categories: Iterable[str], vocabulary: Vocabulary, members: set[str | None]
) -> dict[str, str]:
    """A category may have a row of its own in the space, as `birds` or as `bird`."""
    rows = {name: row for name, row in vocabulary.known.items() if row not in members}
    return {
        name: next((rows[form] for form in (name, *singulars(name)) if form in rows), name)
        for name in categories
    }


lexicon_of = lru_cache(maxsize=8)(Lexicon)


@dataclass
class Items:
    """The vectors that a batch reads: a row of `values` for each of `names`."""

    lexicon: Lexicon
    names: list[str]
    values: Matrix
    featureless: frozenset[str] = frozenset()

    @cached_property
    def dot(self) -> Products:
        """Dot products and cosines between rows, as in `dot(a, b)` and `dot.cosines(a, b)`."""
        return Products(self.values)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def find(self, names: Sequence[str]) -> Indices:
        """The row of each name."""
        return np.array([self.places[name] for name in names], np.intp)


@lru_cache(maxsize=2)  # Fitting builds a model afresh for each guess at its parameters.
def load_items(lexicon: Lexicon, names: tuple[str, ...], logits: bool = False) -> Items:
    """A category without a row of its own is the mean of its members."""
    read = lexicon.space.stored if logits else lexicon.space.values
    means = [name for name in names if not lexicon.has_row(name)]
    rows = sorted(
        {*names, *(member for name in means for member in lexicon.members[name])} - {*means}
    )
    stored = Items(lexicon, rows, read(rows))
    values = stored.values
    if means:
        averages = [values[stored.find(lexicon.members[name])].mean(0, float) for name in means]
        rows, values = rows + means, np.vstack([values, averages], dtype=np.float32)
    return Items(
        lexicon, rows, values, frozenset(compress(rows, np.count_nonzero(values, axis=1) == 0))
    )
