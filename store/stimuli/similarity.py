"""Effects of similarity: between premise and conclusion, and as a judgment of its own."""

import numpy as np
from numpy.random import Generator

from inductdb.store.arrays import Indices
from inductdb.store.stimuli.effect import IN_SPACE, effect
from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, matched, sampled, some


@effect(
    "similarity",
    meaning="A premise says more about a conclusion that is like it",
    high="robin -> sparrow",
    low="ostrich -> sparrow",
    limit=IN_SPACE,
)
def similarity(category: Category, wanted: int, random: Generator) -> Pairs:
    members, likeness = category.members, category.similarity.T
    conclusion, like, unlike = matched(*halves(likeness), wanted, random)
    return Pairs.of(
        high=[members[like], members[conclusion]],
        low=[members[unlike], members[conclusion]],
        similarity=(likeness[conclusion, like], likeness[conclusion, unlike]),
    )


@effect(
    "similarity-asymmetry",
    meaning="The less prominent item is like the more prominent",
    high="donkey is like horse",
    low="horse is like donkey",
    limit=IN_SPACE,
    similarity=True,
)
def similarity_asymmetry(category: Category, wanted: int, random: Generator) -> Pairs:
    """Between similar items. An item is as prominent as it has features."""
    prominence = category.materials.present[category.members].sum(axis=1)
    alike, _ = halves(category.similarity)
    places = some(alike & (prominence[:, None] < prominence), wanted, random)
    lesser, greater = (category.members[place] for place in places)
    return Pairs.of(high=[lesser, greater], low=[greater, lesser])


@effect(
    "similarity-context",
    meaning="An option gains when the third clusters with its rival",
    high="crow: mouse, airplane or bus",
    low="crow: mouse, airplane or hamster",
    limit="it needs three categories with two members each",
    similarity=True,
    choice=True,
)
def similarity_context(category: Category, wanted: int, random: Generator) -> Pairs:
    """Options cluster by category. In the high row the third joins the second."""
    apart = category.materials.apart
    clusters = [kind.members for kind in category.materials.narrowest if len(kind.members) > 1]
    clusters = clusters or [category.members]
    sizes, items = np.array([len(cluster) for cluster in clusters]), np.concatenate(clusters)
    starts = sizes.cumsum() - sizes

    def two_of_a_kind(size: int) -> Indices:
        cluster = random.integers(len(clusters), size=size)
        return np.asarray(items[starts[cluster] + random.integers(sizes[cluster], size=(2, size))])

    def propose(size: int) -> Pairs:
        target = random.choice(category.members, size)
        first, like_first = two_of_a_kind(size)
        second, like_second = two_of_a_kind(size)
        fits = (first != like_first) & (second != like_second) & (first < second)
        fits &= apart(first, second) & apart(first, like_second) & apart(second, like_first)
        for option in (first, second, like_first, like_second):
            fits &= apart(target, option)
        pairs = Pairs.of(
            high=[target, first, second, like_second], low=[target, first, second, like_first]
        )
        return pairs[fits]

    return sampled(propose, wanted)
