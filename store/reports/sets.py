"""The report on some sets: all that their human data and their groups allow."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from inductdb.store.analysis.contrasts import contrasts, has_groups
from inductdb.store.analysis.evaluation import Names, evaluation, require_scores, splits
from inductdb.store.analysis.findings import PEOPLE
from inductdb.store.analysis.group_effects import effect_table
from inductdb.store.analysis.levels import By
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.entities.sets import find_sets
from inductdb.store.progress import progress
from inductdb.store.reports import figures as draw
from inductdb.store.reports.page import Exhibit, Section, check_formats, write_page

MOST_GROUPS, WORST, FIRST_ROWS = 24, 5, 50
BARS = (
    "Pearson r with its 95% interval. A red line is the noise ceiling, and a grey bar an "
    "imported model."
)
GRID = "Each cell is the t of high minus low. Its colour is the verdict after Holm's correction."


def report(
    db: Database,
    sets: Names,
    out: str | Path,
    *,
    by: Names = (),
    models: Names = (),
    title: str = "InductDB report",
    figures: str | None = None,
    tables: str | None = None,
    extra: Sequence[Section] = (),
) -> Path:
    """Write one HTML page on some `sets` to the file `out`, and return its path.

    `by` and `models` are as for `evaluate`, and `title` is the heading. `figures` (pdf, svg or
    png) and `tables` (csv, xlsx or tex) also save each as a file. `extra` adds sections.
    """
    check_formats(figures, tables)
    everything = [Results(db, entry, models) for entry in find_sets(db, sets)]
    with progress("Analysing"):
        sections = [_section(results, by) for results in everything]
        if grouped := [results for results in everything if has_groups(results)]:
            exhibits = [*effect_exhibits(grouped), *_effects_by_level(grouped, by)]
            sections.append(Section("Effects", exhibits=exhibits))
    return write_page(title, [*sections, *extra, provenance(db, everything)], out, figures, tables)


def _section(results: Results, by: Names) -> Section:
    require_scores(results)
    counts = (
        f"{results.entry.details[k]:,} {k}"
        for k in ("arguments", "choices")
        if results.entry.details[k]
    )
    section = Section(
        results.entry.name, f"Version {results.entry.version}, with {' and '.join(counts)}."
    )
    if results.rows["human"].notna().any():
        section.exhibits += fit_exhibits(results, by)
    else:
        shown = results.rows[["premises", "conclusion", "property", "condition"]].join(
            results.scores
        )
        caption = (
            f"The first {FIRST_ROWS} rows. The set has no human data."
            if len(shown) > FIRST_ROWS
            else ""
        )
        section.exhibits.append(
            Exhibit("Scores", shown.head(FIRST_ROWS), caption, has_groups(results))
        )
    return section


def group_names(table: pd.DataFrame) -> pd.Series:
    """What tells the rows of an evaluation apart, beside the model."""
    keys = table.loc[:, :"model"].iloc[:, :-1]
    return keys.iloc[:, min(1, keys.shape[1] - 1) :].map(str).agg(", ".join, axis=1)


def fit_exhibits(results: Results, by: Names = (), own_rows: bool = False) -> list[Exhibit]:
    table = evaluation(results, by, own_rows)
    named = table.assign(group=group_names(table))
    named = named[named["group"].isin(named["group"].unique()[:MOST_GROUPS])]
    choices = named["agreement"].notna() if "agreement" in named else named["n"] < 0
    exhibits = []
    if choices.any():
        agreed = named[choices].assign(ceiling=float("nan"))  # The ceiling is that of r.
        figure = partial(draw.bars, agreed, "group", "agreement", "agreement")
        caption = "How often a model prefers what most people do. A tie counts as a guess."
        exhibits.append(Exhibit("Agreement with people", figure, caption))
    if len(rated := named[~choices & named["r"].notna()]):
        exhibits.append(
            Exhibit("Correlation with people", partial(draw.bars, rated, "group", "r", "r"), BARS)
        )
    caption = "p_vs_best is the test against the best model, on the rows that all scored."
    exhibits.append(
        Exhibit("Statistics", table.drop(columns="stimulus_set"), caption, len(table) > 12)
    )
    return exhibits + list(_rating_details(results, by))


def _rating_details(results: Results, by: Names) -> Iterator[Exhibit]:
    worst, groups = [], [group for group in splits(results, by) if not group[1].index[0][1]]
    for keys, rows, responses in groups[:MOST_GROUPS]:
        human, scores = human_means(rows, responses)[0], results.scores.loc[rows.index]
        name = ", ".join(map(str, list(keys.values())[1:]))
        if (scores := scores.dropna(axis="columns", how="all")).empty:
            continue
        figure = partial(draw.scatters, human, scores)
        title = f"Scores against people: {name}" if name else "Scores against people"
        yield Exhibit(title, figure, folded=len(groups) > 1)
        for model, values in scores.items():
            both = pd.DataFrame({"human": human, "score": values}).dropna()
            z = (both - both.mean()) / both.std()
            misses = (z["score"] - z["human"]).dropna()
            some = rows.loc[
                misses.abs().nlargest(WORST).index, ["premises", "conclusion", "property"]
            ]
            worst.append(some.join(both).assign(miss=misses, model=model, group=name or None))
    if worst:
        caption = (
            "miss is the score's z minus people's. Above 0, the model is more convinced than "
            "they are."
        )
        table = pd.concat(worst).set_index(["group", "model"]).reset_index()
        yield Exhibit("The worst-predicted arguments", table, caption, len(table) > 20)


def effect_exhibits(sets: Sequence[Results]) -> list[Exhibit]:
    table, groups = pd.concat(map(effect_table, sets), ignore_index=True), {}
    # Where two sets test one effect, the set's name tells them apart.
    shared = table.groupby("effect")["stimulus_set"].transform("nunique") > 1
    labels = table["effect"].mask(shared, table["stimulus_set"] + ": " + table["effect"])
    names = dict(zip(zip(table["stimulus_set"], table["effect"], strict=True), labels, strict=True))
    models = [model for model in table["model"].unique() if model != PEOPLE]
    for results in sets:
        for group in contrasts(results):
            scores = group.values.reindex(columns=models)
            if group.has_two_sides:
                groups[names[results.entry.name, group.name]] = group.rows["condition"], scores
    groups = dict(list(groups.items())[:MOST_GROUPS])
    drawn = table.assign(effect=labels)[labels.isin(groups)]
    circular = drawn[drawn["note"].str.contains("circular")]["effect"].unique()
    caveat = f" Circular, as a model reads the space that split the groups: {', '.join(circular)}."
    return [
        Exhibit(
            "Models by effects",
            partial(draw.verdict_grid, drawn),
            GRID + caveat if len(circular) else GRID,
        ),
        Exhibit(
            "High against low", partial(draw.high_and_low, groups), "Means with 95% intervals."
        ),
        Exhibit("Tests", table, folded=True),
    ]


def _effects_by_level(sets: Sequence[Results], by: Names) -> Iterator[Exhibit]:
    for results in sets:
        for factor in By.of(results, by).factors:
            table = effect_table(results, factor)
            title = f"{results.entry.name} by {factor}"
            yield Exhibit(title, table[["finding"]].dropna())
            yield Exhibit(f"Tests of {title}", table.drop(columns="finding"), folded=True)


def provenance(db: Database, sets: Sequence[Results]) -> Section:
    models = pd.concat(
        results.models.loc[results.scores.columns].assign(set=results.entry.name)
        for results in sets
    ).reset_index()
    credits = frame(
        db,
        """
        SELECT string_agg(name || '@' || version || ' (' || kind || ')', ', ' ORDER BY id) AS data,
            details ->> 'citation' AS citation, details ->> 'terms' AS terms
        FROM store.entries WHERE id = ANY (%s) OR id IN (
            SELECT unnest(sources) FROM store.named_models WHERE current AND model = ANY (%s)
        ) GROUP BY 2, 3 ORDER BY min(id)
        """,
        [[results.entry.id for results in sets], list(models["model"].unique())],
    )
    fingerprints = models.groupby(["model", "fingerprint"], sort=False)["set"].agg(", ".join)
    text = (
        "Feature overlap is from Bhatia (2023), Psychological Review. SCM is from Osherson, Smith, "
        "Wilkie, Lopez and Shafir (1990), contrast from Tversky (1977), projection from Sloman "
        "(1993), bayes from Kemp and Tenenbaum (2009), and ISC-CI from Giallanza, Rogers and "
        "Cohen. The formulas of cues, hybrid, context and focus are InductDB's."
    )
    return Section(
        "Sources",
        text,
        [
            Exhibit("Data", credits),
            Exhibit("Models", fingerprints.reset_index(), folded=len(fingerprints) > 20),
        ],
    )
