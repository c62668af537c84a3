"""Data sets for cross-validation, and how well a vector of scores fits each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from psycopg.sql import SQL

from inductdb.store.analysis.choices import winner
from inductdb.store.analysis.evaluation import Names, splits
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures, Floats, correlation, pearson
from inductdb.store.errors import InputError
from inductdb.store.names import several
from inductdb.store.stimuli.likeness import Indices

SOFTNESS = 0.1


@dataclass(frozen=True)
class Fold:
    """One data set. `arguments` indexes the scores: a row a stimulus, and a column an option."""

    stimulus_set: str
    group: str
    arguments: Indices
    human: Floats

    def where(self, keep: np.ndarray) -> "Fold":
        """The rows all of whose arguments are kept."""
        rows = keep[self.arguments].all(axis=1)
        return Fold(self.stimulus_set, self.group, self.arguments[rows], self.human[rows])

    def fit(self, scores: Floats) -> float:
        """From -1 to 1. For ratings it is r; for choices, agreement made smooth."""
        values = scores[self.arguments]
        if values.shape[1] == 1:
            return float(np.nan_to_num(pearson(values[:, 0], self.human[:, 0])))
        people = self.human - self.human.mean(axis=1, keepdims=True)
        model = (values - values.mean(axis=1, keepdims=True)) / (SOFTNESS * values.std() or 1)
        return float((people * np.tanh(model)).sum() / (np.abs(people).sum() or 1))

    def figures(self, scores: Floats) -> Figures:
        values = scores[self.arguments]
        if values.shape[1] > 1:
            agreed = winner(pd.DataFrame(values)) == winner(pd.DataFrame(self.human))
            return {"agreement": agreed.mean()}
        figures = correlation(values[:, 0], self.human[:, 0])
        return {key: figures.get(key) for key in ("r", "ci_low", "ci_high")}


def folds_of(
    sets: Sequence[Results], by: Names, canonical: Callable[[str], str]
) -> tuple[list[Fold], pd.DataFrame, Indices]:
    """The data sets, all their arguments as the store keeps them, and a key for each.

    Arguments have one key if they differ only in the spelling of names or the order of premises.
    """
    folds, tables, offset = [], [], 0
    for name in several(by):
        if not any(results.has_column(name) for results in sets):
            raise InputError(f"None of the sets has a column {name!r}. Check --by.")
    for results in sets:
        arguments = results.select(
            SQL("position, option, task, premise_list, conclusion, property")
        )
        own = [name for name in several(by) if results.has_column(name)]
        for keys, rows in splits(results, own):
            places = pd.Series(offset + np.arange(len(rows)), rows.index).unstack()
            choice = places.shape[1] > 1
            human = (rows["human"] if choice else human_means(rows, results.responses)[0]).unstack()
            name, *group = map(str, keys.values())
            for width, part in places[human.notna().any(axis=1)].groupby(places.count(axis=1)):
                shares = human.loc[part.index].to_numpy()[:, :width]
                folds.append(
                    Fold(name, ", ".join(group), part.iloc[:, :width].to_numpy(int), shares)
                )
            tables.append(arguments.loc[rows.index])
            offset += len(rows)
    table = pd.concat(tables, ignore_index=True).fillna({"property": ""})
    identity = [
        (tuple(sorted(map(canonical, premises))), canonical(conclusion))
        for premises, conclusion in zip(table["premise_list"], table["conclusion"], strict=True)
    ]
    table["premises"] = table.pop("premise_list").str.join("\t").astype("str")
    return folds, table, pd.Series(identity).factorize()[0]
