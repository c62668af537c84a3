"""Captions, which speak only of what a table or a figure has in it."""

import pandas as pd

from inductdb.store.reports.answers import is_optimistic

STAR = "* Fitted or chosen on these data, so its figure is optimistic."
MEANINGS = {
    "r": "r is Pearson's correlation with people",
    "ci_low": "ci_low to ci_high is its 95% interval",
    "ceiling": "ceiling is the most that any model could reach, given how far people disagree",
    "p_vs_best": "p_vs_best tests a model against the best, on the rows that all scored",
    "agreement": "agreement is how often it prefers what most people do",
    "log_likelihood": "log_likelihood is that of people's choices",
    "agreed": "agreed counts those choices, and p_items is the count's binomial p",
    "above_chance": "above_chance counts the people who mostly chose as it does",
    "clear": "clear choices have a significant majority",
    "rho": "rho is Spearman's correlation",
    "coverage": "coverage is the share of rows that it scored",
    "r_own": "r_own is its r on all of those",
    "participant_r": "participant_r is the median r of one person with the rest",
}
OF_EFFECTS = {
    "difference": "difference is the mean of the high group less that of the low one",
    "ci_low": "ci_low to ci_high is its 95% interval",
    "p_holm": "the verdict is by p_holm, which corrects for the number of effects",
    "t_paired": "the paired tests are on rows that differ in one edit",
    "covariate_r": "covariate_r is the scores' correlation with the covariate",
}


def has(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def of_columns(table: pd.DataFrame, meanings: dict[str, str] = MEANINGS) -> str:
    present = [meaning for column, meaning in meanings.items() if has(table, column)]
    return f"{'; '.join(present)}." if present else ""


def of_bars(table: pd.DataFrame, opening: str) -> str:
    """For `figures.bars`."""
    parts = {
        opening: True,
        "A red line is the noise ceiling.": has(table, "ceiling"),
        "A grey bar is an imported model.": table["model"].str.startswith("imported:").any(),
        STAR: bool(stars(table)),
    }
    return " ".join(text for text, applies in parts.items() if applies)


def stars(table: pd.DataFrame) -> dict[str, str]:
    """A starred name for each model whose figures in an evaluation are optimistic."""
    return {model: f"{model} *" for model in table["model"][table["note"].map(is_optimistic)]}


def starred(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace({"model": stars(table)})
