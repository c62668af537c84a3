"""Generating a set for an effect: seeded, balanced over categories, and without repeats."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities.likeness import Indices
from inductdb.store.entities.sets import Stimuli, add_set, argument_table
from inductdb.store.entities.summary import Summary
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError, unknown
from inductdb.store.language.names import Vocabulary, fold, several, tidy
from inductdb.store.progress import progress
from inductdb.store.stimuli.materials import Materials
from inductdb.store.stimuli.pairs import Pairs
from inductdb.store.stimuli.registry import EFFECTS, Effect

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
    """Store `n` rows, half high and half low: by default 200, or as many as the data gives."""
    if effect not in EFFECTS:
        raise unknown("effect", effect, EFFECTS)
    if not (2 <= (DEFAULT_ROWS if n is None else n) <= limits.GENERATED_ROWS and seed >= 0):
        raise InputError(f"Ask for 2 to {limits.GENERATED_ROWS:,} rows, with a seed of 0 or more.")
    if len(property) > limits.PROPERTY_LENGTH:
        raise InputError(f"The property is over {limits.PROPERTY_LENGTH:,} characters long.")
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
        recipe |= {"property": tidy(property), "taxonomy": source.entry.pinned_name}
        details = {}
        if used := materials.used_space:
            recipe["space"], details["split by"] = used.entry.pinned_name, used.entry.name
        stimuli = _stimuli(effect, materials, pairs, origin, tidy(property))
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
    """The categories take turns, and those that run out leave their turns to the rest."""
    categories = materials.categories
    quota = -(-wanted // len(categories))
    parts: dict[int, Pairs] = {}
    unspent = list(range(len(categories)))
    while True:
        for n in unspent:
            parts[n] = effect.draw(categories[n], quota, np.random.default_rng([seed, n]))
        sizes = [len(part) for part in parts.values()]
        order = np.argsort(np.concatenate(list(map(np.arange, sizes))), kind="stable")
        pairs, origin = (
            Pairs.joined(list(parts.values()))[order],
            np.repeat(list(parts), sizes)[order],
        )
        sound = materials.kinds.distinct(pairs.high) & materials.kinds.distinct(pairs.low)
        pairs, origin = pairs[sound], origin[sound]
        fresh = np.flatnonzero(pairs.first_uses())[:wanted]  # An item may be in two categories.
        unspent = [n for n in unspent if sizes[n] == quota]
        if len(fresh) == wanted or not unspent:
            return pairs[fresh], origin[fresh]
        quota += max(quota // 2, -(-(wanted - len(fresh)) // len(unspent)))


def _stimuli(
    name: str, materials: Materials, pairs: Pairs, origin: Indices, property: str
) -> Stimuli:
    effect, count, parts = EFFECTS[name], len(pairs), []
    for side, rows in enumerate((pairs.high, pairs.low)):
        options = [rows[:, [0, n]] for n in (1, 2, 3)] if effect.choice else [rows]
        for option in options:
            table = argument_table(
                materials.names, option[:, :-1], option[:, -1], effect.task, property
            )
            parts.append(table.set_axis(2 * np.arange(count) + side))
    labels = pd.DataFrame({"effect": name, "pair": np.repeat(np.arange(count), 2)}).astype("str")
    labels["condition"] = pd.array(["high", "low"], "str").take(np.tile([0, 1], count))
    categories = pd.array([category.name for category in materials.categories], "str")
    covariates = pd.DataFrame({"category": categories.take(np.repeat(origin, 2))})
    for covariate, sides in pairs.covariates.items():
        values = np.column_stack(sides).ravel()
        covariates[covariate] = (
            values.astype(float).round(6) if values.dtype.kind == "f" else values
        )
    return Stimuli(labels, pd.concat(parts).sort_index(kind="stable"), covariates)
