"""Effects of similarity: of premise and conclusion, of two premises, and as a judgment."""

import numpy as np
from numpy.random import Generator

from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, matched, sampled, some


def similarity(category: Category, wanted: int, random: Generator) -> Pairs:
    m, s = category.members, category.similarity.T
    c, like, unlike = matched(*halves(s), wanted, random)
    return Pairs.of([m[like], m[c]], [m[unlike], m[c]], similarity=(s[c, like], s[c, unlike]))


def diversity_general(category: Category, wanted: int, random: Generator) -> Pairs:
    return _diversity(category, np.array([category.place]), wanted, random)


def diversity_specific(category: Category, wanted: int, random: Generator) -> Pairs:
    return _diversity(category, category.members, wanted, random)


def _diversity(
    category: Category, conclusions: np.ndarray, wanted: int, random: Generator
) -> Pairs:
    first, second = np.nonzero(np.triu(np.outer(category.most_typical, category.most_typical), 1))
    a, b, s = category.members[first], category.members[second], category.similarity[first, second]
    alike, unlike = halves(s)
    other = (conclusions[:, None] != a) & (conclusions[:, None] != b)
    row, high, low = matched(other & unlike, other & alike, wanted, random)
    c = conclusions[row]
    return Pairs.of(
        [a[high], b[high], c], [a[low], b[low], c], premise_similarity=(s[high], s[low])
    )


def similarity_asymmetry(category: Category, wanted: int, random: Generator) -> Pairs:
    """Between similar items. An item is as prominent as it has features."""
    prominence = category.materials.present[category.members].sum(axis=1)
    candidates = halves(category.similarity)[0] & (prominence[:, None] < prominence)
    lesser, greater = (category.members[place] for place in some(candidates, wanted, random))
    return Pairs.of([lesser, greater], [greater, lesser])


def similarity_context(category: Category, wanted: int, random: Generator) -> Pairs:
    """Options cluster by category. In the high row the third joins the second."""
    materials = category.materials
    clusters = [c.members for c in materials.narrowest if len(c.members) > 1] or [category.members]
    sizes, items = np.array(list(map(len, clusters))), np.concatenate(clusters)

    def two_of_a_kind(size: int) -> np.ndarray:
        cluster = random.integers(len(clusters), size=size)
        places = (sizes.cumsum() - sizes)[cluster] + random.integers(sizes[cluster], size=(2, size))
        return np.asarray(items[places])

    def propose(size: int) -> Pairs:
        target = random.choice(category.members, size)
        (a, like_a), (b, like_b) = two_of_a_kind(size), two_of_a_kind(size)
        fits = (a != like_a) & (b != like_b) & (a < b)
        for first, second in (
            (a, b),
            (a, like_b),
            (b, like_a),
            *((target, x) for x in (a, b, like_a, like_b)),
        ):
            fits &= materials.apart(first, second)
        return Pairs.of([target, a, b, like_b], [target, a, b, like_a])[fits]

    return sampled(propose, wanted)
