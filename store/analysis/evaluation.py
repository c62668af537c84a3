"""Models against human data, for stored sets."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from inductdb.store.analysis import ratings
from inductdb.store.analysis.choices import Choices
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures
from inductdb.store.db.database import Database
from inductdb.store.entities.covariates import set_apart
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError
from inductdb.store.language.names import several
from inductdb.store.progress import log, progress

Names = str | Sequence[str]
LEADING = ["model", "n", "r", "ci_low", "ci_high"]
COUNTS = (
    "participants agreed above_chance ties clear clear_agreed pairs pairs_shown pairs_agreed option"
)
OTHER_FIGURES = (
    "stimulus_set rows p rho rho_low rho_high coverage r_own p_vs_best ceiling reliability "
    "participant_r participant_r_low participant_r_high share agreement p_items median_share "
    "p_participants r_squared note"
)
OWN_COLUMNS = [*LEADING, *COUNTS.split(), *OTHER_FIGURES.split()]
"""A column of `--by` that has one of these names is marked as a covariate."""
KINDS = ("ratings", "responses", "choices")
SCALE_RATIO = 3


def evaluate(
    db: Database, sets: Names, *, by: Names = (), models: Names = (), own_rows: bool = False
) -> pd.DataFrame:
    """How well each model predicts people, in each of some `sets`.

    `by` names columns to split each set by, and `models` keeps only some models. They are compared
    on the rows that all of them scored, unless `own_rows`.

    Returns a row for each set, group and model: `stimulus_set`, the columns of `by`, `model`, `n`,
    `r` with `ci_low` and `ci_high`, `coverage` and `note`. Ratings add `rho`, `p_vs_best` and,
    with responses, `ceiling`. Choices add `agreement` and its tests. `docs/effects.md` explains
    them all.
    """
    with progress("Evaluating"):
        parts = [evaluation(Results(db, e, models), by, own_rows) for e in find_sets(db, sets)]
    return notes_last(pd.concat(parts, ignore_index=True))


@progress("Evaluating")
def agreement(db: Database, sets: Names, *, by: Names = ()) -> pd.DataFrame:
    """How far people agree with each other in some `sets`, split `by` some columns.

    For ratings, returns a row for each group, with `n`, `participants`, `reliability`, `ceiling`
    and `participant_r`. For choices, a row for each `option`, with its `share` and binomial tests.
    """
    found = []
    for results in (Results(db, entry) for entry in find_sets(db, sets)):
        for keys, rows in splits(results, by):
            if _are_choices(rows):
                found += [keys | figures for figures in Choices(rows, results.responses).people()]
            else:
                human, responses = ratings.human_means(rows, results.responses)
                found.append(keys | {"n": human.count()} | ratings.people(responses))
    return _table(found)


def evaluation(results: Results, by: Names = (), own_rows: bool = False) -> pd.DataFrame:
    groups, found = list(splits(results, by)), []
    require_scores(results)
    for keys, rows in groups:
        scores, mixed = results.scores.loc[rows.index], _mixed_scales(results, rows)
        if _are_choices(rows):
            fitted = list(Choices(rows, results.responses).fits(scores, own_rows))
        else:
            fitted = list(_ratings(results, rows, scores, own_rows))
        for figures in fitted:
            notes = [figures.get("note"), *results.caveats(figures["model"]), mixed]
            note = {"note": "; ".join(filter(None, notes)) or None}
            found.append(keys | dict.fromkeys(LEADING) | figures | note)
    table = _table(found)
    return table.astype(dict.fromkeys(LEADING[2:], float) | {"note": "str"})


def require_scores(results: Results) -> None:
    if results.scores.columns.empty:
        raise InputError(
            f"No current model has scored {results.entry.pinned_name}. A changed space or set "
            f"needs scoring again. Run: inductdb score {results.entry.pinned_name} --model overlap"
        )


def splits(results: Results, by: Names) -> Iterator[tuple[Figures, pd.DataFrame]]:
    """The rows with human data, in the groups to analyse apart, each with its leading columns."""
    rows = results.rows[results.rows["human"].notna()]
    if rows.empty:
        raise InputError(
            f"{results.entry.name} has no human data. Import it with --rating COLUMN, or add "
            "responses with `inductdb import responses`. `inductdb effects` needs none."
        )
    typed = {results.column(name): name for name in several(by)}
    # A public set says which of its parts must not be pooled.
    apart = [c for c in [results.entry.details.get("by")] if c and c not in typed]
    columns = {column: column for column in apart} | typed
    # A choice stays whole, in the group of its first option.
    keys = [rows[column].groupby("position").transform("first") for column in columns]
    names = [set_apart(name, OWN_COLUMNS, list(columns.values())) for name in columns.values()]
    # Means that were imported need not be on the scale of the responses, so the two stay apart.
    answered = rows.index.get_level_values("position").isin(results.responses["position"])
    choice = rows.index.get_level_values("option") > 0
    both = 0 < answered[~choice].sum() < (~choice).sum()
    kinds = pd.Series(np.select([choice, answered & both], [2, 1], 0), rows.index)
    mixed = kinds.nunique() > 1
    for (*values, kind), group in rows.groupby([*keys, kinds], dropna=False):
        leading = {"stimulus_set": results.entry.name} | dict(zip(names, values, strict=True))
        yield leading | ({"rows": KINDS[kind]} if mixed else {}), group


def notes_last(table: pd.DataFrame) -> pd.DataFrame:
    return table[[*table.columns.drop("note"), "note"]]


def _are_choices(rows: pd.DataFrame) -> bool:
    return bool(rows.index[0][1])


def _ratings(
    results: Results, rows: pd.DataFrame, scores: pd.DataFrame, own_rows: bool
) -> Iterator[Figures]:
    human, responses = ratings.human_means(rows, results.responses)
    ceilings: dict[bytes, Figures] = {}
    for figures, used in ratings.fits(scores, human, own_rows):
        positions = used.get_level_values("position").to_numpy()
        if (key := positions.tobytes()) not in ceilings:
            ceilings[key] = ratings.people(responses[responses["position"].isin(positions)])
        yield figures | {
            k: v for k, v in ceilings[key].items() if k in ("ceiling", "participant_r")
        }


def _mixed_scales(results: Results, rows: pd.DataFrame) -> str | None:
    """Warn if some column parts the ratings into groups of very different magnitude."""
    for column in ["task", "effect", *results.covariates] if not _are_choices(rows) else []:
        if not 1 < rows[column].nunique() <= min(30, len(rows) / 3):
            continue
        tops = (
            rows["human"].abs().groupby(rows[column]).agg(["max", "size"]).query("size > 2")["max"]
        )
        if tops.max() > SCALE_RATIO * tops.min():
            note = f"pools ratings that seem to be on different scales: use --by {column}"
            log.warning("%s %s.", results.entry.name, note)
            return note
    return None


def _table(found: list[Figures]) -> pd.DataFrame:
    table = pd.DataFrame(found)
    counts = table.columns.intersection(COUNTS.split())
    return table.astype(
        {
            name: "Int64"
            for name in counts
            if table[name].dtype.kind == "f" and not (table[name] % 1).any()
        }
    )
