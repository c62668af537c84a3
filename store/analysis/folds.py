"""Data sets for cross-validation, and how well a vector of scores fits each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from inductdb.store.analysis.choices import agreement_with
from inductdb.store.analysis.contrasts import has_groups
from inductdb.store.analysis.evaluation import Names, splits
from inductdb.store.analysis.individuals import own_ratings, own_votes
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures, correlation, pearson, unpaired, varies
from inductdb.store.arrays import Floats, Indices
from inductdb.store.entities.participants import shown
from inductdb.store.entities.sets import arguments_of
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import Arguments
from inductdb.store.language.names import several

PARTS = 5
SOFTNESS, CLEAR_T = 0.1, 2.0


@dataclass(frozen=True)
class Fold(ABC):
    """One data set. `arguments` indexes the scores: a row a stimulus, and a column an option."""

    stimulus_set: str
    group: str
    arguments: Indices
    human: Floats
    participant: str | None = None
    """If it is one person's, `human` has their ratings, or their count for each option."""

    def where(self, keep: np.ndarray) -> Self:
        """The rows all of whose arguments are kept."""
        rows = keep[self.arguments].all(axis=1)
        return replace(self, arguments=self.arguments[rows], human=self.human[rows])

    @abstractmethod
    def fit(self, scores: Floats) -> float:
        """What fitting raises, from -1 to 1."""

    @abstractmethod
    def figures(self, scores: Floats) -> Figures:
        """What is reported."""

    def evidence(self, scores: Floats) -> float:
        """The log-likelihood of the scores, up to a constant, taking `fit` as a correlation."""
        unexplained = 1 - max(0, self.fit(scores)) ** 2
        return float(-len(self.human) / 2 * np.log(max(unexplained, 1e-12)))

    def pattern(self, scores: Floats) -> Floats:
        """The scores less their level and spread, which no fit depends on."""
        values = scores[self.arguments]
        level = values.mean(axis=1, keepdims=True) if values.shape[1] > 1 else values.mean()
        return np.ravel((values - level) / (values.std() if varies(values.ravel()) else np.inf))


class Ratings(Fold):
    def fit(self, scores: Floats) -> float:
        return float(np.nan_to_num(pearson(scores[self.arguments[:, 0]], self.human[:, 0])))

    def figures(self, scores: Floats) -> Figures:
        figures = correlation(scores[self.arguments[:, 0]], self.human[:, 0])
        return {key: figures.get(key) for key in ("r", "ci_low", "ci_high")}


class Preferences(Fold):
    def fit(self, scores: Floats) -> float:
        """Agreement made smooth, with each choice weighted by how clear people were."""
        values = scores[self.arguments]
        people = self.human - self.human.mean(axis=1, keepdims=True)
        model = (values - values.mean(axis=1, keepdims=True)) / (SOFTNESS * values.std() or 1)
        return float((people * np.tanh(model)).sum() / (np.abs(people).sum() or 1))

    def figures(self, scores: Floats) -> Figures:
        model, people = pd.DataFrame(scores[self.arguments]), pd.DataFrame(self.human)
        return {"agreement": agreement_with(model, people).mean()}


class Groups(Ratings):
    """An effect without ratings. `human` is 1 in the high group, which people find stronger."""

    def fit(self, scores: Floats) -> float:
        """Only the direction is known, so once an effect is clear, more of it earns nothing."""
        return float(np.tanh(self._z(scores) / CLEAR_T))

    def evidence(self, scores: Floats) -> float:
        return float(log_ndtr(self._z(scores)))

    def _z(self, scores: Floats) -> float:
        return float(super().fit(scores) * np.sqrt(len(self.human)))

    def figures(self, scores: Floats) -> Figures:
        values, high = scores[self.arguments[:, 0]], self.human[:, 0] > 0
        return {"t": unpaired(values[high], values[~high]).get("t")}


@dataclass(frozen=True)
class Folds:
    """Data sets, and all the arguments that their `Fold.arguments` index."""

    folds: list[Fold]
    arguments: Arguments
    choice: Indices
    """For each argument, a number for the choice that it is an option of, or else -1."""
    keys: Indices
    """The same for arguments that differ only in the spelling of names or the order of premises."""

    def parts(self, fold: Fold) -> Indices:
        """Which of `PARTS` each row is held out in. It goes by content, not by order."""
        stimuli = self.keys[fold.arguments].sum(axis=1)
        return np.asarray(np.unique(stimuli, return_inverse=True)[1] % PARTS)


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
    return Folds(folds, arguments, np.concatenate(choices), _keys(arguments, canonical))


def _keys(arguments: Arguments, canonical: Callable[[str], str]) -> Indices:
    names = np.array([canonical(name) for name in arguments.names], object)
    hashes = np.append(pd.util.hash_array(names), np.uint64(0))  # The last is for no premise.
    parts = {"premises": hashes[arguments.premises].sum(axis=1), "to": hashes[arguments.conclusion]}
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(parts), index=False)).view(np.intp)


def _rated(results: Results, places: pd.Series, by: Names, each_person: bool) -> Iterator[Fold]:
    for keys, rows, responses in splits(results, [n for n in several(by) if results.has_column(n)]):
        name, *group = map(str, keys.values())
        choices = bool(rows.index[0][1])
        values = rows["human"] if choices else human_means(rows, responses)[0]
        human, arguments = values.dropna().unstack(), places[rows.index].unstack()
        for width, part in human.groupby(human.count(axis=1)):
            indices = arguments.loc[part.index].iloc[:, :width].to_numpy(int)
            kind = Preferences if choices else Ratings
            whole = kind(name, ", ".join(group), indices, part.to_numpy()[:, :width])
            if not each_person:
                yield whole
                continue
            for who, own, answers in (
                own_votes(part, responses) if choices else own_ratings(rows, responses)
            ):
                answers = answers.reshape(len(own), -1)[:, :width]
                yield replace(whole, arguments=indices[own], human=answers, participant=shown(who))


def _effects(results: Results, places: pd.Series) -> Iterator[Fold]:
    rows = results.rows.query("option == 0")
    high = rows["condition"].str.lower().map({"high": 1.0, "low": 0.0}).dropna()
    for effect, group in high.groupby(rows["effect"].fillna("")):
        indices = places[group.index].to_numpy()[:, None]
        yield Groups(results.entry.name, effect, indices, group.to_numpy()[:, None])
