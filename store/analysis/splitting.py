"""From stored sets to the data sets that are fitted and left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from inductdb.store.analysis.comparisons import Comparisons, are_graded
from inductdb.store.analysis.contrasts import has_groups
from inductdb.store.analysis.evaluation import Names, splits
from inductdb.store.analysis.folds import Fold, Folds, Graded, Groups, Preferences, Ratings
from inductdb.store.analysis.individuals import own_ratings, own_votes
from inductdb.store.analysis.likelihood import choice_ceiling
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import noise_ceiling
from inductdb.store.arrays import Indices
from inductdb.store.entities.participants import shown
from inductdb.store.entities.sets import arguments_of
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import Arguments
from inductdb.store.language.names import in_the_singular, several


def folds_of(
    sets: Sequence[Results], by: Names, canonical: Callable[[str], str], each_person: bool = False
) -> Folds:
    """Split sets into data sets `by` some columns. `canonical` gives a name's one spelling."""
    for name in several(by):
        if not any(results.has_column(name) for results in sets):
            raise InputError(f"None of the sets has a factor or column {name!r}. Check --by.")
    folds: list[Fold] = []
    parts, choices, start = [], [], 0
    for results in sets:
        placed = arguments_of(results.db, results.entry)
        parts.append(placed.arguments)
        choices.append(np.where(placed.places["option"] > 0, start + placed.places["position"], -1))
        places = pd.Series(start + np.arange(len(results.rows)), results.rows.index)
        unrated = results.rows["human"].isna().all() and has_groups(results)
        folds += _effects(results, places) if unrated else _rated(results, places, by, each_person)
        start += len(places)
    arguments = Arguments.joined(parts)
    return Folds(folds, arguments, np.concatenate(choices), argument_keys(arguments, canonical))


def argument_keys(arguments: Arguments, canonical: Callable[[str], str]) -> Indices:
    """As `Folds.keys`. They can be compared only among the arguments of one call."""
    spelt = [canonical(name).removeprefix("all ") for name in arguments.names]
    names = np.array(in_the_singular(spelt), object)
    hashes = np.append(pd.util.hash_array(names), np.uint64(0))  # The last is for no premise.
    premises = hashes[arguments.premises].sum(axis=1) - hashes[arguments.negatives].sum(axis=1)
    parts = {"premises": premises, "to": hashes[arguments.conclusion]}
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(parts), index=False)).view(np.intp)


def _rated(results: Results, places: pd.Series, by: Names, each_person: bool) -> Iterator[Fold]:
    for keys, rows, responses in splits(results, [n for n in several(by) if results.has_column(n)]):
        name, *group = map(str, keys.values())
        choices, graded = bool(rows.index[0][1]), are_graded(results, rows) and not each_person
        values, answers = (rows["human"], responses) if choices else human_means(rows, responses)
        values = results.preference[rows.index] if graded else values
        human, arguments = values.dropna().unstack(), places[rows.index].unstack()
        for width, part in human.groupby(human.count(axis=1)):
            indices = arguments.loc[part.index].iloc[:, :width].to_numpy(int)
            data = name, ", ".join(group), indices, part.to_numpy()[:, :width]
            whole: Fold
            if graded:
                comparisons = Comparisons.of(results, rows, responses)
                whole = Graded(*data, ceiling=comparisons.ceiling, centred=comparisons.centred)
            elif choices:
                voters = rows["human_n"].xs(1, level="option")[part.index].to_numpy(float)
                whole = Preferences(
                    *data, ceiling=partial(choice_ceiling, data[3] * voters[:, None])
                )
            else:
                whole = Ratings(*data, ceiling=partial(noise_ceiling, answers))
            if not each_person:
                yield replace(whole, of_similarity=bool((rows["task"] == "similarity").all()))
                continue
            for who, own, given in (
                own_votes(part, responses) if choices else own_ratings(rows, responses)
            ):
                given = given.reshape(len(own), -1)[:, :width]
                yield replace(whole, arguments=indices[own], human=given, participant=shown(who))


def _effects(results: Results, places: pd.Series) -> Iterator[Fold]:
    rows = results.rows.query("option == 0")
    high = rows["condition"].str.lower().map({"high": 1.0, "low": 0.0}).dropna()
    for effect, group in high.groupby(rows["effect"].fillna("")):
        indices = places[group.index].to_numpy()[:, None]
        yield Groups(results.entry.name, effect, indices, group.to_numpy()[:, None])
