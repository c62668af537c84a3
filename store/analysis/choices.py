"""How well models predict choices. A table here has a row a choice and a column an option."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inductdb.store.analysis.ratings import common_rows
from inductdb.store.analysis.statistics import Figures, above_chance, correlation, pearson


def winner(options: pd.DataFrame) -> pd.Series:
    """The option with the highest value. As in the ISC-CI paper, a tie goes to the first."""
    return _top(options).idxmax(axis=1)


def tied(options: pd.DataFrame) -> pd.Series:
    return _top(options).sum(axis=1) > 1


def _top(options: pd.DataFrame) -> pd.DataFrame:
    return options.ge(options.max(axis=1) - 1e-12, axis=0)


def lean(options: pd.DataFrame) -> pd.Series:
    """How far the first option is ahead of the second."""
    return options[1] - options[2]


def pair_differences(values: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """High minus low, for each pair that has a value in both groups."""
    keys = [rows["effect"].fillna(""), rows["pair"], rows["condition"].str.lower()]
    sides = values.groupby(keys).mean().unstack().reindex(columns=["high", "low"])
    return (sides["high"] - sides["low"]).dropna()


class Choices:
    """The choices of one set that people made. `rows` is indexed by position and option."""

    def __init__(self, rows: pd.DataFrame, responses: pd.DataFrame) -> None:
        rows = rows[rows["human"].notna()]
        self.rows = rows.xs(1, level="option")
        self.shares = rows["human"].unstack()
        self.majority = winner(self.shares)
        self.chance = 1 / self.shares.count(axis=1)
        n = self.rows["human_n"].astype(int)
        votes = (self.shares.max(axis=1) * n).round()
        self.clear = pd.Series(above_chance(votes, n, self.chance) < 0.05, self.rows.index)
        self.context = pair_differences(lean(self.shares), self.rows)
        self.responses = responses[
            responses["position"].isin(self.rows.index) & (responses["option"] > 0)
        ]

    def people(self) -> Iterator[Figures]:
        """For each option, how often people chose it, by participant and by item."""
        for option in self.shares:
            favoured = pd.Series(option, self.rows.index)
            figures = {"option": option, "n": len(self.rows), "share": self.shares[option].mean()}
            figures |= self._by_item(favoured) | self._by_participant(favoured)
            figures["clear"] = int(self.clear.sum())
            if len(self.context):
                figures |= {
                    "pairs": len(self.context),
                    "pairs_shown": int((self.context > 1e-12).sum()),
                }
            yield figures

    def fits(self, scores: pd.DataFrame, own_rows: bool) -> Iterator[Figures]:
        tables = {str(m): scores[m].unstack().reindex_like(self.shares) for m in scores}
        offered = self.shares.count(axis=1)
        usable = pd.DataFrame({m: table.count(axis=1) == offered for m, table in tables.items()})
        common, compared = common_rows(usable, fewest=1)
        for model, table in tables.items():
            rows = common if model in compared and not own_rows else usable[model]
            figures = {"model": model, "n": int(rows.sum()), "coverage": usable[model].mean()}
            if tied(table[rows]).all():
                yield figures | {"note": "it prefers no option in any choice that it has scored"}
                continue
            predicted, model_lean, human_lean = (
                winner(table[rows]),
                lean(table[rows]),
                lean(self.shares[rows]),
            )
            linear = correlation(model_lean.to_numpy(), human_lean.to_numpy())
            figures |= {
                key: linear[key] for key in ("r", "ci_low", "ci_high", "note") if key in linear
            }
            figures |= self._by_item(predicted) | self._by_participant(predicted)
            figures["ties"] = int((tied(table[rows]) | tied(self.shares[rows])).sum())
            clear = self.clear[rows]
            figures["clear"] = int(clear.sum())
            figures["clear_agreed"] = int((predicted == self.majority[rows])[clear].sum())
            if clear.sum() > 2:
                figures["r_squared"] = pearson(model_lean[clear], human_lean[clear]) ** 2
            yield figures | self._context(model_lean)

    def _by_item(self, predicted: pd.Series) -> Figures:
        agreed = int((predicted == self.majority[predicted.index]).sum())
        p = above_chance(agreed, len(predicted), self.chance[predicted.index].mean())
        return {"agreement": agreed / len(predicted), "agreed": agreed, "p_items": p}

    def _by_participant(self, predicted: pd.Series) -> Figures:
        made = self.responses[self.responses["position"].isin(predicted.index)]
        if made.empty:
            return {}
        same = made["option"] == made["position"].map(predicted)
        shares = same.groupby(made["participant"]).mean()
        chance = made["position"].map(self.chance).groupby(made["participant"]).mean()
        above = int((shares > chance + 1e-12).sum())
        return {
            "participants": len(shares),
            "median_share": shares.median(),
            "above_chance": above,
            "p_participants": above_chance(above, len(shares)),
        }

    def _context(self, model_lean: pd.Series) -> Figures:
        """Among the pairs in which people's preference shifts as intended, the model's."""
        shifts = pair_differences(model_lean, self.rows.loc[model_lean.index])
        shown = shifts[shifts.index.isin(self.context.index[self.context > 1e-12])]
        if shown.empty:
            return {}
        return {"pairs_shown": len(shown), "pairs_agreed": int(np.sum(shown > 1e-12))}
