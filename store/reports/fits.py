"""A report's figures and tables on how well models predict people."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from inductdb.store.analysis.evaluation import Names, are_choices, splits
from inductdb.store.analysis.levels import By
from inductdb.store.analysis.misses import worst_predicted
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.language.names import several
from inductdb.store.reports import captions
from inductdb.store.reports import figures as draw
from inductdb.store.reports.commands import command
from inductdb.store.reports.page import Exhibit

MOST_PARTS, OPEN_MISSES = 24, 30
FIRST = "n r ci_low ci_high ceiling agreement log_likelihood p_vs_best note".split()
CORRELATION = "Pearson r with people, and its 95% interval."


def part_names(table: pd.DataFrame) -> pd.Series:
    """What tells the rows of an evaluation apart, beside the model."""
    keys = table.loc[:, :"model"].iloc[:, :-1]
    return keys.iloc[:, min(1, keys.shape[1] - 1) :].map(str).agg(", ".join, axis=1)


def fit_exhibits(results: Results, table: pd.DataFrame, by: Names) -> Iterator[Exhibit]:
    """`table` is the set's evaluation."""
    named = table.assign(part=part_names(table))
    cut = (
        f" Only the first {MOST_PARTS} parts are drawn."
        if named["part"].nunique() > MOST_PARTS
        else ""
    )
    named = named[named["part"].isin(named["part"].unique()[:MOST_PARTS])]
    named = named.reindex(columns=named.columns.union(["agreement", "log_likelihood"]))
    if len(rated := named[named["log_likelihood"].isna() & named["r"].notna()]):
        yield bar_chart("Correlation with people", rated, "part", "r", CORRELATION + cut)
    if len(chosen := named.dropna(subset="agreement")):
        agreed = chosen.drop(columns="ceiling", errors="ignore")  # It is that of r.
        opening = "How often a model prefers what most people do. A tie counts as a guess."
        yield bar_chart("Agreement with people", agreed, "part", "agreement", opening + cut)
    leading = [*table.loc[:, :"model"], *(column for column in FIRST if column in table)]
    ordered = table[[*leading, *table.columns.drop(leading)]].drop(columns="stimulus_set")
    source = command(["evaluate", results.entry.pinned_name], by, results.wanted)
    yield Exhibit("Statistics", ordered, captions.of_columns(table), source=source)
    if By.of(results, by).participant:
        by = [name for name in several(by) if not By.of(results, name).participant]
    yield from _scatters(results, by, captions.stars(table))
    if len(worst := worst_predicted(results, by).drop(columns="stimulus_set")):
        caption = (
            "miss is the score's z less people's. Above 0, the model is more convinced than "
            "they are."
        )
        if "against" in worst:
            caption += " Of a choice, it lists the option that the model overrates."
        options = {"by": several(by), "models": several(results.wanted)}
        given = "".join(f", {key}={value!r}" for key, value in options.items() if value)
        source = f"store.misses(db, {results.entry.pinned_name!r}{given})"
        yield Exhibit(
            "The worst-predicted arguments", worst, caption, len(worst) > OPEN_MISSES, source
        )


def bar_chart(title: str, table: pd.DataFrame, panel_by: str, value: str, opening: str) -> Exhibit:
    figure = partial(draw.bars, captions.starred(table), panel_by, value)
    return Exhibit(title, figure, captions.of_bars(table, opening))


def _scatters(results: Results, by: Names, stars: dict[str, str]) -> Iterator[Exhibit]:
    parts = [part for part in splits(results, by) if not are_choices(part[1])]
    for keys, rows, responses in parts[:MOST_PARTS]:
        scores = results.scores.loc[rows.index].dropna(axis="columns", how="all")
        if scores.empty:
            continue
        figure = partial(
            draw.scatters, human_means(rows, responses)[0], scores.rename(columns=stars)
        )
        name = ", ".join(map(str, list(keys.values())[1:]))
        caption = "A point is an argument. The line and r are over all that the model scored."
        if len(rows) > draw.MOST_POINTS:
            caption += f" Only {draw.MOST_POINTS:,} are drawn."
        if any(model in stars for model in scores):
            caption += f" {captions.STAR}"
        title = f"Scores against people: {name}" if name else "Scores against people"
        yield Exhibit(title, figure, caption, folded=len(parts) > 1)
