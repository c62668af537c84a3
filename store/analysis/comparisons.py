"""Graded comparisons, in which people say how much stronger one of two arguments is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from inductdb.store.analysis import ratings
from inductdb.store.analysis.choices import ROUNDING, lean
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures, noise_ceiling
from inductdb.store.arrays import Floats, Mask


@dataclass(frozen=True)
class Comparisons:
    """How far each first option is ahead, from -1 to 1.

    Rows of an `effect` put the option that it predicts first. There r is Pearson's, so a model
    earns nothing for knowing the effect's direction alone. In other rows the order is arbitrary,
    and r is taken about 0, which makes it the same whichever option is listed first.
    """

    lead: pd.Series
    """By position."""
    centred: bool
    answers: pd.DataFrame
    """With each person's own lead as `value`."""

    @classmethod
    def of(cls, results: Results, rows: pd.DataFrame, responses: pd.DataFrame) -> Self:
        first = rows.xs(1, level="option")
        lead = 2 * results.preference.xs(1, level="option")[first.index] - 1
        own = responses[responses["position"].isin(first.index)]
        answers = own.assign(value=2 * own.get("for_first", np.nan) - 1)
        return cls(lead, bool(first["effect"].notna().all()), answers)

    def ceiling(self, used: Mask | slice = slice(None)) -> Figures:
        answers = self.answers[self.answers["position"].isin(self.lead.index[used])]
        return noise_ceiling(answers, self.centred) if len(answers) else {}

    def fits(self, scores: pd.DataFrame, own_rows: bool) -> Iterator[Figures]:
        leads = {str(model): self.model_leads(own) for model, own in scores.items()}
        return ratings.with_ceilings(
            ratings.fits(leads, self.lead.to_numpy(), own_rows, self.centred),
            lambda used: {"ceiling": self.ceiling(used).get("ceiling", np.nan)},
        )

    def model_leads(self, scores: pd.Series) -> Floats:
        """From a model's scores by position and option."""
        options = scores.unstack().reindex(self.lead.index)
        leads = np.asarray(lean(options))
        return np.where(np.abs(leads) <= ROUNDING * options.abs().max(axis=1), 0, leads)


def are_graded(results: Results, rows: pd.DataFrame) -> bool:
    """Of one of the groups from `splits`."""
    return bool(rows.index[0] in results.preference.index)
