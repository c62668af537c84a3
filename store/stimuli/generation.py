"""Generating a set for an effect: seeded, balanced over categories, and without repeats."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store import limits
from inductdb.store.arrays import Indices
from inductdb.store.db.database import Database
from inductdb.store.entities.sets import Stimuli, add_set
from inductdb.store.entities.summary import Summary
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError, unknown
from inductdb.store.language.arguments import Arguments, typed_property
from inductdb.store.language.names import Vocabulary, fold, several
from inductdb.store.progress import progress
from inductdb.store.stimuli.effect import Effect
from inductdb.store.stimuli.materials import Materials
from inductdb.store.stimuli.pairs import Pairs
from inductdb.store.stimuli.registry import EFFECTS

DEFAULT_ROWS = 200


def generate(
    db: Database,
    effect: str,
    name: str,
    *,
    n: int | None = None,
    seed: int = 0,
    categories: str | Sequence[str] = (),
    property: str = "",
    space: str | None = None,
    taxonomy: str | None = None,
) -> Summary:
    """Make stimuli for an `effect`, and store them as the set `name`. Returns what was stored.

    `n` counts rows, half high and half low: by default 200, or as many as the data gives. The same
    `seed` gives the same set. `categories` keeps to some of the taxonomy's, and `property` is
    given to every argument. `space` and `taxonomy` name others than the store's defaults.
    """
    if effect not in EFFECTS:
        raise unknown("effect", effect, EFFECTS)
    if not (2 <= (DEFAULT_ROWS if n is None else n) <= limits.GENERATED_ROWS and seed >= 0):
        raise InputError(f"Ask for 2 to {limits.GENERATED_ROWS:,} rows, with a seed of 0 or more.")
    property = typed_property(property)
    source, wanted = Taxonomy.open(db, taxonomy), (n or DEFAULT_ROWS) // 2
    chosen = chosen_categories(source, categories)
    with progress(f"Generating {effect}"):
        materials = Materials(db, source, space, chosen)
        pairs, origin = _balanced(EFFECTS[effect], materials, wanted, seed)
        if len(pairs) < (wanted if n else 1):
            raise InputError(
                f"{source.entry.name} can give {2 * len(pairs):,} rows of {effect}, not "
                f"{2 * wanted:,}: no row may repeat, and {EFFECTS[effect].limit}. "
                "Ask for fewer, or use more categories or a larger taxonomy."
            )
        recipe = {"effect": effect, "n": 2 * len(pairs), "seed": seed, "categories": chosen}
        recipe |= {"property": property, "taxonomy": source.entry.pinned_name}
        details = {}
        if used := materials.used_space:
            recipe["space"], details["split by"] = used.entry.pinned_name, used.entry.name
        stimuli = _stimuli(EFFECTS[effect], materials, pairs, origin, property)
        summary = add_set(db, name, stimuli, details | {"recipe": recipe})
    if n and n % 2:
        summary.notes.append(f"Rows come in pairs, so there are {n - 1:,}.")
    return summary


def chosen_categories(taxonomy: Taxonomy, names: str | Sequence[str]) -> list[str]:
    vocabulary, chosen = Vocabulary((), categories=taxonomy.contents), set()
    for name in several(names):
        if not (category := vocabulary.get(fold(name))):
            raise unknown(f"category of {taxonomy.entry.name} called", name, taxonomy.contents)
        chosen.add(category)
    return sorted(chosen)


def _balanced(
    effect: Effect, materials: Materials, wanted: int, seed: int
) -> tuple[Pairs, Indices]:
    """The pairs, and the category of each.

    The categories take turns, and those that run out leave their turns to the rest.
    """
    categories = materials.categories
    quota = math.ceil(wanted / len(categories))
    parts: dict[int, Pairs] = {}
    unspent = list(range(len(categories)))
    while True:
        for n in unspent:
            parts[n] = effect.draw(categories[n], quota, np.random.default_rng([seed, n]))
        sizes = [len(part) for part in parts.values()]
        turns = np.concatenate([np.arange(size) for size in sizes])
        order = np.argsort(turns, kind="stable")
        pairs = Pairs.joined(list(parts.values()))[order]
        origin = np.repeat(list(parts), sizes)[order]
        sound = materials.kinds.distinct(pairs.high) & materials.kinds.distinct(pairs.low)
        pairs, origin = pairs[sound], origin[sound]
        fresh = np.flatnonzero(pairs.first_uses())[:wanted]  # An item may be in two categories.
        unspent = [n for n in unspent if sizes[n] == quota]
        if len(fresh) == wanted or not unspent:
            return pairs[fresh], origin[fresh]
        quota += max(quota // 2, math.ceil((wanted - len(fresh)) / len(unspent)))


def _stimuli(
    effect: Effect, materials: Materials, pairs: Pairs, origin: Indices, property: str
) -> Stimuli:
    """Each high row is followed by its low row. `origin` has each pair's category."""
    count, parts, positions = len(pairs), [], []
    for side, rows in enumerate((pairs.high, pairs.low)):
        options = [rows[:, [0, n]] for n in (1, 2, 3)] if effect.choice else [rows]
        for option in options:
            parts.append(
                Arguments.from_indices(
                    materials.names, option, property, effect.similarity, effect.negatives[side]
                )
            )
            positions.append(2 * np.arange(count) + side)
    position = np.concatenate(positions)
    order = np.argsort(position, kind="stable")

    pair = np.repeat(np.arange(count), 2)
    labels = pd.DataFrame({"effect": effect.name, "pair": pair}).astype("str")
    labels["condition"] = pd.array(["high", "low"], "str").take(np.tile([0, 1], count))
    categories = pd.array([category.name for category in materials.categories], "str")
    covariates = pd.DataFrame({"category": categories.take(np.repeat(origin, 2))})
    for covariate, sides in pairs.covariates.items():
        values = np.column_stack(sides).ravel()
        covariates[covariate] = (
            values.astype(float).round(6) if values.dtype.kind == "f" else values
        )
    return Stimuli(labels, Arguments.joined(parts).take(order), position[order], covariates)
