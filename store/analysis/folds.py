"""Data sets for cross-validation, and how well a vector of scores fits each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from inductdb.store.analysis.choices import ROUNDING, agreement_with
from inductdb.store.analysis.statistics import (
    Figures,
    correlation,
    cosine,
    pearson,
    unpaired,
    varies,
)
from inductdb.store.arrays import Floats, Indices
from inductdb.store.language.arguments import Arguments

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
    ceiling: Callable[[], Figures] = dict
    """Gives the noise `ceiling`, if the data have one."""
    of_similarity: bool = False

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

    def deviations(self, scores: Floats) -> tuple[Floats, Floats]:
        """The model's and people's, a row a stimulus, such that r is the cosine between the two.

        A stimulus without a score has 0, as if the model expected nothing special of it.
        """
        model, people = self._compared(scores[self.arguments]), self._compared(self.human)
        return np.nan_to_num(model), people

    def _compared(self, values: Floats) -> Floats:
        return _from_mean(values) if values.shape[1] == 1 else _from_each_mean(values)

    def evidence(self, scores: Floats) -> float:
        """The log-likelihood of the scores, up to a constant, taking `fit` as a correlation."""
        unexplained = 1 - max(0, self.fit(scores)) ** 2
        return float(-len(self.human) / 2 * np.log(max(unexplained, 1e-12)))

    def pattern(self, scores: Floats) -> Floats:
        """The scores less their level and spread, which no fit depends on."""
        values = scores[self.arguments]
        level = values.mean(axis=1, keepdims=True) if values.shape[1] > 1 else values.mean()
        return np.ravel((values - level) / (values.std() if varies(values.ravel()) else np.inf))


def _from_mean(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    return values - known.mean() if varies(known) else 0 * values


def _from_each_mean(values: Floats) -> Floats:
    leads = values - values.mean(axis=1, keepdims=True)
    return np.where(np.abs(leads) <= ROUNDING * np.abs(values), 0, leads)


class Ratings(Fold):
    def fit(self, scores: Floats) -> float:
        return float(np.nan_to_num(pearson(scores[self.arguments[:, 0]], self.human[:, 0])))

    def figures(self, scores: Floats) -> Figures:
        figures = correlation(scores[self.arguments[:, 0]], self.human[:, 0])
        return {key: figures.get(key) for key in ("r", "ci_low", "ci_high")}


@dataclass(frozen=True)
class Preferences(Fold):
    by_correlation: bool = False
    """Whether `fit` is r, which is what a leaderboard measures."""

    def fit(self, scores: Floats) -> float:
        """Agreement made smooth, with each choice weighted by how clear people were."""
        if self.by_correlation:
            return cosine(*self.deviations(scores))
        values = scores[self.arguments]
        people = self.human - self.human.mean(axis=1, keepdims=True)
        model = (values - values.mean(axis=1, keepdims=True)) / (SOFTNESS * values.std() or 1)
        return float((people * np.tanh(model)).sum() / (np.abs(people).sum() or 1))

    def figures(self, scores: Floats) -> Figures:
        model, people = pd.DataFrame(scores[self.arguments]), pd.DataFrame(self.human)
        return {"agreement": agreement_with(model, people).mean()}


@dataclass(frozen=True)
class Graded(Fold):
    """Graded comparisons. `human` has how far people are for each option."""

    centred: bool = True

    def fit(self, scores: Floats) -> float:
        return float(np.nan_to_num(pearson(*self._leads(scores), self.centred)))

    def figures(self, scores: Floats) -> Figures:
        figures = correlation(*self._leads(scores), self.centred)
        return {key: figures.get(key) for key in ("r", "ci_low", "ci_high")}

    def _compared(self, values: Floats) -> Floats:
        leads = _from_each_mean(values)[:, :1]
        return _from_mean(leads) if self.centred else leads

    def _leads(self, scores: Floats) -> tuple[Floats, Floats]:
        values = scores[self.arguments]
        return values[:, 0] - values[:, 1], self.human[:, 0] - self.human[:, 1]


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
