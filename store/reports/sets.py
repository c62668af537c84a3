"""The report on some sets: all that their human data and their groups allow."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from inductdb.store.analysis.contrasts import has_groups
from inductdb.store.analysis.evaluation import Names, evaluation, require_scores
from inductdb.store.analysis.levels import By
from inductdb.store.analysis.results import Results
from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import listing
from inductdb.store.progress import progress
from inductdb.store.reports.answers import Contest, best_model, effects_shown
from inductdb.store.reports.effects import by_level, effect_exhibits, tests_of
from inductdb.store.reports.fits import MOST_PARTS, fit_exhibits, part_names
from inductdb.store.reports.page import Exhibit, Section, check_formats, write_page

FIRST_ROWS = 50
NO_PEOPLE = "With no human ratings or choices, no model can be called the best."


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
    *sections, sources = report_sections(db, sets, by=by, models=models)
    return write_page(title, [*sections, *extra, sources], out, figures, tables)


@progress("Analysing")
def report_sections(
    db: Database, sets: Names, *, by: Names = (), models: Names = ()
) -> list[Section]:
    """What `report` writes for these `sets`, `by` and `models`, with the answers first."""
    everything = [Results(db, entry, models) for entry in find_sets(db, sets)]
    answers, sections = [], []
    for results in everything:
        require_scores(results)
        if results.rows["human"].notna().any():
            compared, table, aside = _compared(results, by)
            answer = best_model(table, part_names(table)) + aside
            answers.append(f"{results.entry.name}: {answer}" if len(everything) > 1 else answer)
            sections.append(_fit(compared, table, by))
        else:
            sections.append(_section(results, [_scores(results)]))
    answers = answers or [NO_PEOPLE]
    if grouped := [results for results in everything if has_groups(results)]:
        tests = tests_of(grouped)
        answers.append(effects_shown(tests))
        sections.append(
            effects := Section("Effects", exhibits=list(effect_exhibits(grouped, tests)))
        )
        for results in grouped:
            for factor in By.of(results, by).factors:
                findings, exhibit = by_level(results, factor)
                answers.append("\n".join(findings))
                effects.exhibits.append(exhibit)
    return [Section("In short", answers=answers), *sections, provenance(db, everything)]


def _compared(results: Results, by: Names) -> tuple[Results, pd.DataFrame, str]:
    """The evaluation, less any model that would leave the others few rows to be compared on."""
    table = evaluation(results, by)
    most = table.groupby(part_names(table))["coverage"].transform("max")
    is_sparse = table["coverage"].between(0, most / 2, inclusive="neither")
    sparse = list(table["model"][is_sparse].unique())
    rest = [model for model in results.scores if model not in sparse]
    if results.wanted or not (sparse and rest):
        return results, table, ""
    results = replace(results, wanted=rest)
    aside = f" Left out, for having under half as many scores as the rest: {listing(sparse)}."
    return results, evaluation(results, by), aside


def _section(results: Results, exhibits: list[Exhibit]) -> Section:
    entry = results.entry
    counts = (f"{entry.details[k]:,} {k}" for k in ("arguments", "choices") if entry.details[k])
    return Section(entry.name, f"Version {entry.version}, with {' and '.join(counts)}.", exhibits)


def _fit(results: Results, table: pd.DataFrame, by: Names) -> Section:
    section = _section(results, list(fit_exhibits(results, table, by)))
    if 1 < len(parts := table.groupby(part_names(table), sort=False)) <= MOST_PARTS:
        section.answers = [f"{name}: {Contest.of(part).in_words()}" for name, part in parts]
    return section


def _scores(results: Results) -> Exhibit:
    rows = results.rows[["id", "premises", "conclusion", "property", "condition"]].head(FIRST_ROWS)
    caption = "Each model's score. The set has no human data."
    if len(results.rows) > FIRST_ROWS:
        caption += f" These are its first {FIRST_ROWS} rows."
    source = f"store.set_rows(db, {results.entry.pinned_name!r})"
    return Exhibit("Scores", rows.join(results.scores), caption, has_groups(results), source)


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
            Exhibit("Data", credits, "What these results rest on.", source="inductdb show NAME"),
            Exhibit(
                "Fingerprints",
                fingerprints.reset_index(),
                "A fingerprint changes with anything that could change a model's scores.",
                folded=True,
                source="inductdb list models",
            ),
        ],
    )
