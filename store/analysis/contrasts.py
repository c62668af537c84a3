"""A set's effects, each as the rows and answers that a test compares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from inductdb.store.analysis.choices import lean
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.sameness import stimulus_keys
from inductdb.store.entities import catalogue
from inductdb.store.entities.likeness import Likeness
from inductdb.store.entities.spaces.kinds import open_space

SPLIT_EFFECT = "nonmonotonicity-specific"


@dataclass(frozen=True)
class Contrast:
    """A high group against a low one, or else the first option of choices against the second."""

    name: str
    rows: pd.DataFrame
    """By position. `human` is as the models' values are."""
    keys: pd.Series
    """Equal for rows that hold the same argument."""
    of_choices: bool
    values: pd.DataFrame
    """Each model's. For a choice, it is how far the first option is ahead of the second."""
    has_two_sides: bool
    split_by: str | None
    """The space that made the groups, if one did."""

    def where(self, keep: pd.Series) -> Contrast:
        return replace(self, rows=self.rows[keep], keys=self.keys[keep], values=self.values[keep])

    @property
    def high(self) -> pd.Series:
        return (self.rows["condition"] == "high") | (not self.has_two_sides)

    def answers(self, responses: pd.DataFrame) -> pd.DataFrame:
        """As `people.py` takes them. A choice of neither the first nor the second counts half.

        Without responses, each row's imported mean is one answer, whose participant is NaN.
        """
        rows = self.high.to_frame("high")
        if not self.has_two_sides:
            rows["one_sided"] = True
        rows["argument"] = rows.groupby([self.keys, "high"]).ngroup()
        pair = self.rows["pair"].factorize()[0]
        rows["pair"] = rows["argument"].mask((pair >= 0) & self.has_two_sides, len(rows) + pair)
        rows["pair"] = rows.groupby("argument")["pair"].transform("max")
        answers = responses.join(rows, on="position", how="inner")
        if self.of_choices:
            answers["value"] = answers["option"].map({1: 1.0, 2: 0.0}).fillna(0.5)
            if "for_first" in answers:
                answers["value"] = answers["for_first"].fillna(answers["value"])
        if answers.empty:
            means = (1 + self.rows["human"]) / 2 if self.of_choices else self.rows["human"]
            means = rows.assign(value=means, participant=np.nan, cell=0).dropna(subset="value")
            return means.reset_index()
        return answers


def has_participants(answers: pd.DataFrame) -> bool:
    return bool(answers["participant"].notna().any())


def has_groups(results: Results) -> bool:
    return {"high", "low"} <= set(results.rows["condition"].str.lower().unique())


def contrasts(results: Results, split: bool = True) -> Iterator[Contrast]:
    """With `split`, `SPLIT_EFFECT` is also given in two halves."""
    first = results.rows.index.get_level_values("option") <= 1
    rows, values = (table[first].droplevel("option") for table in (results.rows, results.scores))
    rows = rows.assign(
        condition=rows["condition"].str.lower(),
        effect=rows["effect"].fillna(results.entry.name),
    )
    is_choice = pd.Series(results.rows.index.get_level_values("option")[first] > 0, rows.index)
    if is_choice.any():
        human = results.preference.reindex(results.rows.index).fillna(results.rows["human"])
        rows["human"] = rows["human"].mask(is_choice, lean(human.unstack()))
        for model, scores in results.scores.items():
            values[model] = values[model].mask(is_choice, lean(scores.unstack()))
    keys = stimulus_keys(results.rows)
    split_by = results.entry.details.get("split by")
    for effect, all_kinds in rows.groupby("effect", sort=False):
        for are_choices, group in all_kinds.groupby(is_choice):
            name = f"{effect} (choices)" if are_choices and len(group) < len(all_kinds) else effect
            two_sides = not are_choices or (group["condition"] == "low").any()
            whole = Contrast(
                name,
                group,
                keys[group.index],
                are_choices,
                values.loc[group.index],
                two_sides,
                split_by,
            )
            if two_sides or (group["condition"] == "high").any():
                whole = whole.where(group["condition"].isin(["high", "low"]))
            if len(whole.rows):
                yield whole
            if split and name == SPLIT_EFFECT and (halves := similarity_split(results)):
                similarity = whole.rows["pair"].map(halves["similar"])
                for word, side in (("similar", True), ("dissimilar", False)):
                    half = whole.where(similarity == side)
                    yield replace(half, name=f"{name} ({word})", split_by=halves["space"])


def similarity_split(results: Results) -> dict[str, Any] | None:
    """Whether each pair's lone premise is more `similar` to its conclusion than the median is."""
    if "similarity split" in results.entry.details:  # A bundle has it, but not the space.
        return dict(results.entry.details["similarity split"] or {}) or None
    rows = results.rows[results.rows["effect"].fillna(results.entry.name) == SPLIT_EFFECT]
    rows = rows[rows["condition"].str.lower().isin(["high", "low"])]
    alone = rows[(rows["n_premises"] == 1) & rows["pair"].notna()].drop_duplicates("pair")
    if alone.empty or not catalogue.default_name(results.db, "space"):
        return None
    space = open_space(results.db)
    # A verifier has only the vectors that someone has needed, and other sets' must not count.
    read = (name for label in results.scores for name in results.spaces(label))
    if space.any_word and space.entry.name not in read:
        return None
    likeness = Likeness(space, [*alone["premises"].unique(), *alone["conclusion"].unique()])
    similarity = pd.Series(likeness.between(alone["premises"], alone["conclusion"]), alone["pair"])
    if similarity.notna().mean() <= 0.9:
        return None
    similar = similarity.dropna() > similarity.median()
    return {"space": likeness.space.entry.name, "similar": similar.to_dict()}
