"""What a report says first: which model is best, and whether people showed the effect."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from inductdb.store.analysis.findings import PEOPLE, p_text
from inductdb.store.analysis.group_effects import ALPHA
from inductdb.store.analysis.ratings import APART, best_of
from inductdb.store.errors import listing

FEW_ROWS, TIE = 10, 1e-9
TOO_FEW = "There are too few rows to tell whether any model predicts people."
MOST_SENTENCES = 3
"""With more effects than this, they are only named."""
NO_FIT = "No model's scores can be compared with people's. The notes in the statistics say why."
NO_CEILING = "There is no noise ceiling, since that needs the answers of several people."
DOES = {"shown": "show", "absent": "do not show", "reversed": "reverse"}


@dataclass(frozen=True)
class Contest:
    """The models of one part of an evaluation, from the best to the worst."""

    rows: list[dict[str, Any]]
    of_choices: bool

    @classmethod
    def of(cls, part: pd.DataFrame) -> Contest:
        needed = ["p_vs_best", "ceiling", "log_likelihood", "agreement"]
        part = part.reindex(columns=part.columns.union(needed))
        of_choices = bool(part["log_likelihood"].notna().any())
        part["fit"] = part["log_likelihood" if of_choices else "r"].astype(float)
        part = part[part["fit"].notna() & ~part["note"].str.contains(APART, regex=False)]
        part["is_best"] = part["model"] == best_of(dict(part[["model", "fit"]].to_numpy()))
        ordered = part.sort_values(["is_best", "fit"], ascending=False)
        return cls(ordered.to_dict("records"), of_choices)

    @property
    def rivals(self) -> list[str]:
        """The models that are not reliably worse than the best."""
        return [row["model"] for row in self.rows[1:] if not row["p_vs_best"] < ALPHA]

    def is_won_by(self, model: str) -> bool:
        """Whether it reliably predicts people, and reliably better than each other model."""
        return self.rows[0]["model"] == model and self.rows[0]["ci_low"] > 0 and not self.rivals

    def in_words(self) -> str:
        if not self.rows:
            return NO_FIT
        best = self.rows[0]
        if best["ci_low"] <= 0:
            verdict = TOO_FEW if best["n"] < FEW_ROWS else "No model predicts people reliably."
            return f"{verdict} The closest is {self._named(best)}."
        if len(self.rows) == 1:
            opening = f"The only model to compare with people is {self._named(best)}."
        else:
            opening = f"The best model is {self._named(best)}. {self._lead()}"
        return " ".join(filter(None, [opening, _ceiling(best), self._optimism()]))

    def _named(self, row: dict[str, Any]) -> str:
        figures = [f"r = {_number(row['r'])}"] if pd.notna(row["r"]) else []
        if pd.notna(row["agreement"]):
            figures.append(f"{row['agreement']:.0%} agreement with the majority")
        rows = f"{row['n']:,} {'choices' if pd.notna(row['agreement']) else 'rows'}"
        least = min(self.rows, key=lambda other: other["coverage"])
        if least["coverage"] < 1:
            rows = f"the {rows} that {'all models' if len(self.rows) > 1 else 'it'} scored"
            if least["coverage"] < max(other["coverage"] for other in self.rows):
                rows += f" ({least['model']} has {int(100 * least['coverage'])}% of all)"
        return f"{row['model']}, with {' and '.join(figures) or 'no preference'} on {rows}"

    def _lead(self) -> str:
        best, second = self.rows[:2]
        gap, p = best["fit"] - second["fit"], second["p_vs_best"]
        if gap < TIE:
            return f"{second['model']} fits exactly as well."
        size = f"{gap:.3g} in log-likelihood" if self.of_choices else _gap(gap)
        lead = f"It leads {second['model']} by {size}, {_is_real(p)}."
        if p < ALPHA and self.rivals:
            return f"{lead} But its lead on {listing(self.rivals, 3)} could be chance."
        return lead

    def _optimism(self) -> str:
        if not is_optimistic(self.rows[0]["note"]):
            return ""
        fair = [row for row in self.rows if not is_optimistic(row["note"])]
        others = f" The best of those that were not is {self._named(fair[0])}." if fair else ""
        return f"But it was fitted or chosen on these data, so its figure is optimistic.{others}"


def is_optimistic(note: object) -> bool:
    return "optimistic" in str(note)


def best_model(evaluation: pd.DataFrame, parts: pd.Series) -> str:
    """From one set's evaluation on common rows, with the name of each row's part."""
    contests = [Contest.of(part) for _, part in evaluation.groupby(parts, sort=False)]
    if len(contests) == 1:
        return contests[0].in_words()
    contests = [contest for contest in contests if contest.rows]
    fits = pd.DataFrame([{row["model"]: row["r"] for row in c.rows} for c in contests], dtype=float)
    # A model that is missing from some parts would be judged on easier or harder ones.
    means = fits.dropna(how="all").dropna(axis="columns").mean().dropna()
    if (leader := best_of(means.to_dict())) is None:
        return "No model can be compared with people in all parts of the set."
    own = pd.DataFrame(row for c in contests for row in c.rows if row["model"] == leader)
    split = f"{len(contests)} {'participants' if 'participant' in evaluation else 'parts'}"
    named = f"{leader}, with a mean r of {_number(means[leader])}."
    if means[leader] <= 0 or not (own["ci_low"] > 0).any():
        return f"No model predicts people reliably across its {split}. The closest is {named}"
    sentences = [f"Over its {split}, the best model on average is {named}"]
    others = means.drop(leader)
    if means[leader] - others.max() < TIE:
        sentences.append(f"{others.idxmax()} fits exactly as well.")
    elif len(others):
        first = sum(contest.rows[0]["model"] == leader for contest in contests)
        won = sum(contest.is_won_by(leader) for contest in contests)
        sentences.append(
            f"It leads {others.idxmax()} by {_gap(means[leader] - others.max())}. It comes first "
            f"in {first} of them, and its lead is reliable in {won or 'none'}."
        )
    if len(bounded := own[own["ceiling"] > 0].dropna(subset="r")):
        share = bounded["r"].sum() / bounded["ceiling"].sum()
        where = "" if len(bounded) == len(own) else f" in the {len(bounded)} that have one"
        sentences.append(f"It reaches {max(share, 0):.0%} of the noise ceiling{where}.")
    else:
        sentences.append(NO_CEILING)
    if own["note"].map(is_optimistic).any():
        sentences.append(
            "But it was fitted or chosen on these data, so its figures are optimistic."
        )
    return " ".join(sentences)


def _ceiling(best: dict[str, Any]) -> str:
    r, ceiling = best["r"], best["ceiling"]
    if pd.isna(ceiling):
        return NO_CEILING
    if ceiling <= 0:
        return "People agree too little with each other to give a noise ceiling."
    if r >= ceiling:
        return f"It is at the noise ceiling of {_number(ceiling)}."
    reached = f"It reaches {r / ceiling:.0%} of the noise ceiling of {_number(ceiling)}."
    return reached if r > 0 else ""


def leader(ranking: pd.DataFrame) -> str:
    """From the leaderboard's rows for all studies."""
    first, *others = ranking.to_dict("records")
    studies = f"{first['n']} studies" if first["n"] > 1 else "one study"
    named = f"{first['model']}, with a mean share of {_number(first['share'])} on {studies}."
    if first["ci_low"] <= 0 or first["share"] <= 0:
        return f"No model is shown to predict people reliably. The closest is {named}"
    sentences = [f"The best model is {named}"]
    if others:
        gap, p = first["share"] - others[0]["share"], others[0]["p_vs_leader"]
        lead = f"It leads {others[0]['model']} by {_gap(gap)}, {_is_real(p)}."
        sentences.append(lead if gap > TIE else f"{others[0]['model']} fits exactly as well.")
    if first["chosen_on"]:
        sentences.append(f"Its form was {first['note']}, so its figure is optimistic.")
    return " ".join(sentences)


def _is_real(p: float) -> str:
    if pd.isna(p):
        return "on too little data for a test"
    return f"which {'is a reliable difference' if p < ALPHA else 'could be chance'} ({p_text(p)})"


def effects_shown(effects: pd.DataFrame) -> str:
    """Whether people show the effects of a table from `effects`, and then which models do."""
    tested = effects.dropna(subset="verdict")
    people, models = tested[tested["model"] == PEOPLE], tested[tested["model"] != PEOPLE]
    if len(people) > MOST_SENTENCES:
        named = people.groupby("verdict")["effect"].agg(list).reindex(list(DOES)).dropna()
        sentences = [f"People {DOES[v]} {listing(names, 20)}." for v, names in named.items()]
    else:
        sentences = list(people["finding"])
    if people.empty:
        sentences = ["There is no human data to test the effects on."]
    shown = models["verdict"].eq("shown").groupby(models["model"], sort=False).agg(["sum", "size"])
    if models["effect"].nunique() == 1:
        named = models.groupby("verdict")["model"].agg(list).reindex(list(DOES)).dropna()
        sentences += [f"Models that {DOES[v]} it: {listing(names)}." for v, names in named.items()]
    elif len(shown):
        ranked = shown.sort_values("sum", ascending=False, kind="stable").itertuples(name=None)
        counts = (f"{model} ({hits} of {tests})" for model, hits, tests in ranked)
        sentences.append(f"The models, by how many effects they show: {listing(counts, 5)}.")
    return "\n".join(sentences)


def _number(r: float) -> str:
    return f"{r:.2f}".replace("0.", ".")


def _gap(gap: float) -> str:
    return "less than .01" if np.round(gap, 2) == 0 else _number(gap)
