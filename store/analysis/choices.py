"""How well models predict choices. A table here has a row a choice and a column an option."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inductdb.store.analysis.likelihood import choice_ceiling, compared_by_likelihood
from inductdb.store.analysis.ratings import common_rows
from inductdb.store.analysis.statistics import Figures, above_chance, choice_correlation

ROUNDING = 1e-12


def preference(options: pd.DataFrame) -> pd.DataFrame:
    """1 for each choice's highest option and 0 for the rest. Options that tie share the 1."""
    top = options.ge(options.max(axis=1) - ROUNDING * options.abs().max(axis=1), axis=0)
    return top.div(top.sum(axis=1), axis=0)


def tied(options: pd.DataFrame) -> pd.Series:
    return preference(options).max(axis=1) < 1


def agreement_with(scores: pd.DataFrame, shares: pd.DataFrame) -> pd.Series:
    """For each choice in which people have a favourite, how far the model picks it.

    A model that ties it with another option gets a half, as a guess would.
    """
    return (preference(scores) * preference(shares)).sum(axis=1)[~tied(shares)]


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
        self.chance = 1 / self.shares.count(axis=1)
        n = self.rows["human_n"].astype(int)
        votes = (self.shares.max(axis=1) * n).round()
        self.clear = (above_chance(votes, n, self.chance) < 0.05) & ~tied(self.shares)
        self.context = pair_differences(lean(self.shares), self.rows)
        self.responses = responses[
            responses["position"].isin(self.rows.index) & (responses["option"] > 0)
        ]

    def people(self) -> Iterator[Figures]:
        """For each option, how often people chose it, by participant and by item."""
        for option in self.shares:
            favoured = (0 * self.shares + (self.shares.columns == option)).loc[
                self.shares[option].notna()
            ]
            figures = {"option": option, "n": len(self.rows), "share": self.shares[option].mean()}
            figures |= self._by_item(favoured) | self._by_participant(favoured)
            figures["clear"] = int(self.clear.sum())
            if len(self.context):
                figures |= {
                    "pairs": len(self.context),
                    "pairs_shown": int((self.context > ROUNDING).sum()),
                }
            yield figures

    def fits(self, scores: pd.DataFrame, own_rows: bool) -> Iterator[Figures]:
        tables = {str(m): scores[m].unstack().reindex_like(self.shares) for m in scores}
        offered = self.shares.count(axis=1)
        usable = pd.DataFrame({m: table.count(axis=1) == offered for m, table in tables.items()})
        common, compared = common_rows(usable.to_numpy(), list(usable), fewest=1)
        votes = self.shares.mul(self.rows["human_n"].astype(float), axis=0).to_numpy()
        shared = {model: tables[model].to_numpy()[common] for model in compared}
        likely = compared_by_likelihood(shared, votes[common])
        for model, table in tables.items():
            rows = common if model in compared and not own_rows else usable[model].to_numpy()
            figures = {"model": model, "n": int(rows.sum()), "coverage": usable[model].mean()}
            if tied(table[rows]).all():
                figures["note"] = "it prefers no option in any choice that it has scored"
            else:
                figures |= self._fit(table[rows]) | choice_ceiling(votes[rows])
            yield figures | likely.get(model, {})

    def _fit(self, scores: pd.DataFrame) -> Figures:
        shares, clear = self.shares.loc[scores.index], self.clear[scores.index]
        figures = choice_correlation(scores.to_numpy(), shares.to_numpy())
        figures |= self._by_item(scores) | self._by_participant(scores)
        figures["ties"] = int((tied(scores) | tied(shares)).sum())
        figures["clear"] = int(clear.sum())
        figures["clear_agreed"] = agreement_with(scores[clear], shares[clear]).sum()
        on_clear = choice_correlation(scores[clear].to_numpy(), shares[clear].to_numpy())
        if "r" in on_clear:
            figures["r_squared"] = on_clear["r"] ** 2
        return figures | self._context(lean(scores))

    def _by_item(self, scores: pd.DataFrame) -> Figures:
        agreed = agreement_with(scores, self.shares.loc[scores.index])
        if agreed.empty:
            return {"note": "people prefer no option in any of these choices"}
        figures = {"agreement": agreed.mean(), "agreed": agreed.sum()}
        # As in a sign test, a choice in which the model ties is evidence neither way.
        if len(decided := agreed[~tied(scores)[agreed.index]]):
            chance = self.chance[decided.index].mean()
            figures["p_items"] = above_chance(int(decided.sum()), len(decided), chance)
        return figures

    def _by_participant(self, scores: pd.DataFrame) -> Figures:
        made = self.responses[self.responses["position"].isin(scores.index)]
        if made.empty:
            return {}
        picked = scores.index.get_indexer(made["position"]), made["option"].to_numpy() - 1
        same = pd.Series(preference(scores).to_numpy()[picked], made.index)
        shares = same.groupby(made["participant"]).mean()
        chance = made["position"].map(self.chance).groupby(made["participant"]).mean()
        above = int((shares > chance + ROUNDING).sum())
        return {
            "participants": len(shares),
            "median_share": shares.median(),
            "above_chance": above,
            "p_participants": above_chance(above, len(shares)),
        }

    def _context(self, model_lean: pd.Series) -> Figures:
        """Among the pairs in which people's preference shifts as intended, the model's."""
        shifts = pair_differences(model_lean, self.rows.loc[model_lean.index])
        shown = shifts[shifts.index.isin(self.context.index[self.context > ROUNDING])]
        if shown.empty:
            return {}
        agreed = np.sum(shown > ROUNDING * model_lean.abs().max())
        return {"pairs_shown": len(shown), "pairs_agreed": int(agreed)}
