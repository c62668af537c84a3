"""A report's figures and tables on whether people and models show effects."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from inductdb.store.analysis.contrasts import contrasts
from inductdb.store.analysis.findings import PEOPLE
from inductdb.store.analysis.group_effects import effect_table
from inductdb.store.analysis.results import Results
from inductdb.store.reports import captions
from inductdb.store.reports import figures as draw
from inductdb.store.reports.commands import command
from inductdb.store.reports.page import Exhibit

MOST_EFFECTS = 24
FIRST = "verdict n difference ci_low ci_high t p p_holm note".split()
GRID = "Each cell is the t of high minus low. Its colour is the verdict after Holm's correction."


def tests_of(sets: Sequence[Results]) -> pd.DataFrame:
    """What `effects` gives. Where two sets test one effect, the set's name tells them apart."""
    table = pd.concat(map(effect_table, sets), ignore_index=True)
    shared = table.groupby("effect")["stimulus_set"].transform("nunique") > 1
    with_set = table["stimulus_set"] + ": " + table["effect"]
    return table.assign(effect=table["effect"].mask(shared, with_set))


def effect_exhibits(sets: Sequence[Results], table: pd.DataFrame) -> Iterator[Exhibit]:
    """The grid of verdicts, the groups' means, and the `table`, which is from `tests_of`."""
    models = [model for model in table["model"].unique() if model != PEOPLE]
    groups: dict[str, tuple[pd.Series, pd.DataFrame]] = {}
    stars = captions.stars(table)
    for results in sets:
        for group in contrasts(results):
            name = f"{results.entry.name}: {group.name}"
            if group.has_two_sides and len(groups) < MOST_EFFECTS:
                scores = group.values.reindex(columns=models).rename(columns=stars)
                label = name if name in set(table["effect"]) else group.name
                groups[label] = group.rows["condition"], scores
    drawn = table[table["effect"].isin(groups)]
    circular = drawn[drawn["note"].str.contains("circular")]["effect"].unique()
    caveat = f" Circular, as a model reads the space that split the groups: {', '.join(circular)}."
    star = f" {captions.STAR}" if stars else ""
    grid = partial(draw.verdict_grid, drawn.replace({"model": stars}))
    yield Exhibit("Models by effects", grid, GRID + (caveat if len(circular) else "") + star)
    means = partial(draw.high_and_low, groups)
    yield Exhibit("High against low", means, f"The models' means, with 95% intervals.{star}")
    yield _tests("Tests", table, sets)


def by_level(results: Results, factor: str) -> tuple[list[str], Exhibit]:
    """The findings on people at each level and between the levels, and all the tests."""
    table = effect_table(results, factor)
    findings = table["finding"][table["model"] == PEOPLE].dropna()
    return list(findings), _tests(
        f"Tests of {results.entry.name} by {factor}", table, [results], factor
    )


def _tests(title: str, table: pd.DataFrame, sets: Sequence[Results], *by: str) -> Exhibit:
    leading = [*table.loc[:, :"model"], *FIRST]
    ordered = table[[*leading, *table.columns.drop(leading)]].drop(
        columns=["stimulus_set", "finding"]
    )
    names = [results.entry.pinned_name for results in sets]
    source = command(["effects", *names], by, sets[0].wanted)
    return Exhibit(title, ordered, captions.of_columns(table, captions.OF_EFFECTS), source=source)
