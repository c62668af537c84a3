"""Which kind of thing each item is, by the taxonomy and by the features that define its kinds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inductdb.store.arrays import Floats, Indices, Mask, Matrix
from inductdb.store.language.names import singulars
from inductdb.workers.modelling.items import Items

DEFINING, HAS_IT = 0.85, 0.75
"""A feature defines a kind if members' mean chance of it is so far above that of the others. An
item has it if it is so much of the way from the others' chance to the members'."""
# Model-written lists of the words that name a category, for those that the taxonomy lacks.
ONE_KIND = frozenset(
    """
    amphibian appliance beverage bird building cereal clothing crustacean dessert disease drink
    fabric fish flower footwear fruit furniture garment gemstone herb insect instrument jewellery
    jewelry mammal meat metal mineral mollusc occupation primate profession reptile rodent
    shellfish spice sport tool toy tree utensil vegetable vehicle weapon
    """.split()
) | {"kitchen utensil", "musical instrument"}
MANY_KINDS = frozenset(
    """
    animal artefact artifact creature food invertebrate object organism plant substance thing
    vertebrate
    """.split()
) | {"living thing"}
KINDS_IN_MANY = 5


@dataclass(frozen=True)
class Membership:
    """A kind is a category that holds no other. Each array has a row for each of the items."""

    kinds: NDArray[np.uint8]
    """A bit for each kind. Leuven files dolphins under fish, and their features add mammal."""
    breadth: Floats
    """How many kinds a category holds. It is 0 for what is no category."""

    @classmethod
    def of(cls, items: Items, chances: Matrix) -> Self:
        """`items` include all that the taxonomy has."""
        lexicon = items.lexicon
        inner = {c: lexicon.contents[c] & lexicon.contents.keys() for c in lexicon.members}
        narrowest = [c for c, members in lexicon.members.items() if members and inner[c] == {c}]
        kinds = np.zeros((len(items.names), len(narrowest)), bool)
        everything = chances[items.find(lexicon.leaves)].sum(axis=0, dtype=float)
        for column, kind in enumerate(narrowest):
            members = items.find(lexicon.members[kind])
            if others := len(lexicon.leaves) - len(members):
                inside = chances[members].mean(axis=0, dtype=float)
                outside = (everything - len(members) * inside) / others
                best = np.argmax(gaps := inside - outside)
                if gaps[best] > DEFINING:
                    kinds[:, column] = chances[:, best] > outside[best] + HAS_IT * gaps[best]
            kinds[members, column] = True

        breadth, listed = np.zeros(len(kinds)), set(lexicon.leaves)
        for row, name in enumerate(items.names):
            if name in inner:
                kinds[row] = [kind in inner[name] for kind in narrowest]
                breadth[row] = max(1, int(kinds[row].sum()))
            elif name not in listed and (count := _kinds_in(name)):
                breadth[row] = count
                kinds[row] &= count == 1
        return cls(np.packbits(kinds, axis=1), breadth)

    def together(self, first: Indices, second: Indices) -> Mask:
        """Whether the two share a kind."""
        return np.asarray((self.kinds[first] & self.kinds[second]).any(axis=-1))

    def apart(self, first: Indices, second: Indices) -> Mask:
        """Whether both are of some kind, but of none that is the same."""
        placed = self.kinds.any(axis=1)
        return np.asarray(placed[first] & placed[second] & ~self.together(first, second))


def _kinds_in(name: str) -> int:
    forms = {name, *singulars(name)}
    return KINDS_IN_MANY if forms & MANY_KINDS else int(bool(forms & ONE_KIND))
