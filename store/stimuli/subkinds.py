"""Items that a taxonomy lists side by side, though one is a kind of the other.

"Pythons and snakes" is no pair of premises, and "snakes, so pythons" is no induction.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from inductdb.store.arrays import Indices
from inductdb.store.language.names import singulars, without_sense

# Model-labelled, for everyday words of the public norms. A name that ends in another, as
# `bass guitar` does in `guitar`, needs no entry.
INCLUDES = {
    "alligator": "caiman",
    "axe": "pickaxe, hatchet",
    "bear": "grizzly, panda",
    "bee": "bumblebee, honeybee",
    "beetle": "ladybug, ladybird, maybug",
    "boat": "canoe, dinghy, ferry, hovercraft, kayak, rowboat, sailboat, speedboat, yacht, "
    "submarine",
    "car": "automobile, jeep, limousine, taxi",
    "chair": "armchair, rocker",
    "chicken": "hen, rooster",
    "cow": "bull, calf",
    "deer": "caribou, elk, fawn, moose, reindeer",
    "dog": "collie, dalmatian, poodle, puppy",
    "drum": "drum set",
    "flatfish": "flounder, plaice, sole",
    "flute": "recorder",
    "fly": "horsefly, housefly",
    "gun": "handgun, pistol, revolver, rifle, shotgun",
    "hat": "beanie, cap",
    "horse": "pony",
    "lizard": "blindworm, chameleon, gecko, iguana",
    "motorcycle": "motorbike",
    "pan": "saucepan, skillet, wok",
    "pants": "dungarees, jeans, slacks, trousers",
    "parrot": "budgie, parakeet",
    "sheep": "lamb",
    "shirt": "blouse, t-shirt",
    "shoe": "boot, sandal, slipper, sneaker",
    "snake": "boa, cobra, python, rattlesnake, viper",
    "spoon": "teaspoon",
    "sweater": "cardigan, jumper, pullover",
    "top": "blouse, shirt, t-shirt",
    "turtle": "tortoise",
    "whale": "orca",
    "wrench": "adjustable spanner, spanner",
}


class Kinds:
    """Which of some items include which. Rows of stimuli are indices into the items."""

    def __init__(self, items: Sequence[str]) -> None:
        places: dict[str, list[int]] = {}
        for place, item in enumerate(items):
            for word in {without_sense(item), *singulars(item)}:
                places.setdefault(word, []).append(place)
        nested = [(wide, kind) for wide in INCLUDES for kind in INCLUDES[wide].split(", ")]
        nested += [(name.rpartition(" ")[2], name) for name in places if " " in name]
        self.pairs = [
            (a, b)
            for wide, kind in nested
            for a in places.get(wide, ())
            for b in places.get(kind, ())
        ]

    def distinct(self, rows: Indices) -> NDArray[np.bool_]:
        """Which rows have no item together with a kind of it."""
        keep = np.ones(len(rows), bool)
        if self.pairs:
            wide, kind = np.array(self.pairs, np.int64).T
            at, column = np.nonzero(np.isin(rows, wide))
            met = (rows[at, column].astype(np.int64)[:, None] << 32) + rows[at]
            keep[at[np.isin(met, (wide << 32) + kind).any(axis=1)]] = False
        return keep
