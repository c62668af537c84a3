"""What the generators draw from. Items and categories are indices into `Materials.names`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.arrays import Indices, Mask, Matrix
from inductdb.store.db.database import Database
from inductdb.store.entities.likeness import Likeness
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError, NoVectorError
from inductdb.store.stimuli.subkinds import Kinds

TYPICAL_MEMBERS = 10


class Materials:
    """The space is opened only if an effect needs it, and `used_space` then names it."""

    def __init__(
        self, db: Database, taxonomy: Taxonomy, space: str | None, chosen: list[str]
    ) -> None:
        self.db, self.taxonomy, self.space_name = db, taxonomy, space
        self.names = [*taxonomy.items, *taxonomy.members]
        self.places = {name: place for place, name in enumerate(self.names)}
        self.count = len(taxonomy.items)
        self.used_space: Space | None = None
        direct = taxonomy.memberships[taxonomy.memberships["item"].isin(taxonomy.items)]
        narrowest = [Category(self, name) for name in direct["category"].unique()]
        self.narrowest = narrowest
        self.categories = [Category(self, name) for name in chosen] or narrowest
        belongs = np.zeros((self.count, len(narrowest)), bool)
        for column, category in enumerate(narrowest):
            belongs[category.members, column] = True
        self._belongs = np.packbits(belongs, axis=1)

    @cached_property
    def kinds(self) -> Kinds:
        return Kinds(self.taxonomy.items)

    def apart(self, first: Indices, second: Indices) -> Mask:
        """Whether two items share none of their narrowest categories."""
        return np.asarray(~(self._belongs[first] & self._belongs[second]).any(axis=1))

    @cached_property
    def likeness(self) -> Likeness:
        self.used_space = open_space(self.db, self.space_name)
        likeness = Likeness(self.used_space, self.taxonomy.items)
        # Going on with those that it has would make the set depend on what else was scored.
        if self.used_space.any_word and not likeness.known.all():
            space, item = self.used_space.entry.name, self.taxonomy.items[0]
            raise NoVectorError(
                f"{space} has no vectors yet for some items of {self.taxonomy.entry.name}. This "
                f'computes them: inductdb judge "{item} -> {item}" '
                f"--model scm:space={space},taxonomy={self.taxonomy.entry.name}"
            )
        return likeness

    @cached_property
    def present(self) -> Mask:
        """Which item has which feature."""
        space = self.likeness.space
        if not space.has_features:
            raise InputError(
                f"This effect needs features, and {space.entry.name} has none. Use --space."
            )
        space.require_presence("this effect")
        return space.present(self.likeness.values) > 0

    @cached_property
    def owners(self) -> tuple[Indices, Indices]:
        """How many items have each feature, and those items, one feature after another."""
        return self.present.sum(axis=0), np.nonzero(self.present.T)[1]


@dataclass
class Category:
    """What an effect draws from. Its masks and tables have an entry for each of `members`.

    So `members[places]` turns places in such a table into the indices that `Pairs` takes.
    """

    materials: Materials
    name: str

    @property
    def place(self) -> int:
        """The category's own index, for a conclusion such as `all birds`."""
        return self.materials.places[self.name]

    @cached_property
    def members(self) -> Indices:
        """The indices of its items, at any depth."""
        names = self.materials.taxonomy.members[self.name]
        return np.array([self.materials.places[name] for name in names], np.intp)

    @property
    def different(self) -> Mask:
        """A table of the members by themselves, true where the two are not the same."""
        return ~np.eye(len(self.members), dtype=bool)

    @cached_property
    def outsiders(self) -> Indices:
        """The indices of all the other items."""
        return np.setdiff1d(np.arange(self.materials.count), self.members)

    @cached_property
    def wider(self) -> Category | None:
        """The narrowest category that holds this one and more."""
        taxonomy = self.materials.taxonomy
        sizes = [
            (len(members), name)
            for name, members in taxonomy.members.items()
            if self.name in taxonomy.contents[name] and len(members) > len(self.members)
        ]
        return Category(self.materials, min(sizes)[1]) if sizes else None

    @cached_property
    def similarity(self) -> Matrix:
        """Of each member to each. NaN for an item with itself, and for an unknown pair."""
        table = self.materials.likeness.table(self.members, self.members)
        np.fill_diagonal(table, np.nan)
        return table

    @cached_property
    def typicality(self) -> NDArray[np.float64]:
        """The taxonomy's ratings, or where it has none, mean similarity to the other members."""
        links = self.materials.taxonomy.memberships
        rated = links[links["category"] == self.name].set_index("item")["typicality"]
        if links["typicality"].notna().any():
            return np.asarray(rated.reindex(self.materials.taxonomy.members[self.name]), float)
        return np.asarray(pd.DataFrame(self.similarity).mean(axis=1), float)

    @cached_property
    def most_typical(self) -> Mask:
        """Which members are among the ten most typical."""
        ranks = np.argsort(np.argsort(-self.typicality, kind="stable"))
        return (ranks < TYPICAL_MEMBERS) & ~np.isnan(self.typicality)

    @property
    def typical(self) -> Mask:
        """Which members are among the ten most typical, and above the median."""
        return self.most_typical & halves(self.typicality)[0]

    @property
    def atypical(self) -> Mask:
        """Which members are below the median typicality."""
        return halves(self.typicality)[1]


def halves(values: NDArray[np.floating]) -> tuple[Mask, Mask]:
    """Which values are above the median, and which below. NaN is neither."""
    known = values[~np.isnan(values)]
    middle = np.median(known) if len(known) else np.nan
    return values > middle, values < middle
