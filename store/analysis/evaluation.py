"""Models against human data, for stored sets."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from inductdb.store.analysis import individuals, ratings
from inductdb.store.analysis.choices import Choices
from inductdb.store.analysis.comparisons import Comparisons, are_graded
from inductdb.store.analysis.levels import By, by_level, note_pooling
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures
from inductdb.store.arrays import Mask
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
    "p_participants r_squared log_likelihood note"
)
OWN_COLUMNS = [*LEADING, *COUNTS.split(), *OTHER_FIGURES.split()]
"""A column of `--by` that has one of these names is marked as a covariate."""
KINDS = ("ratings", "responses", "choices", "comparisons")
OF_VOTES = "n r ci_low ci_high ceiling p_vs_best log_likelihood r_squared".split()
"""The figures of a choice that a graded comparison takes from its grades, or does without."""
SCALE_RATIO = 3


def evaluate(
    db: Database, sets: Names, *, by: Names = (), models: Names = (), own_rows: bool = False
) -> pd.DataFrame:
    """How well each model predicts people, in each of some `sets`.

    `by` names factors or columns to split each set by, or `participant`. `models` keeps only some
    models. They are compared on the rows that all of them scored, unless `own_rows`.

    Returns a row for each set, group and model: `stimulus_set`, the columns of `by`, `model`, `n`,
    `r` with `ci_low` and `ci_high`, its `ceiling`, `p_vs_best`, `coverage` and `note`. Ratings add
    `rho`, and choices `log_likelihood`, `agreement` and its tests. `docs/effects.md` explains
    them all.
    """
    with progress("Evaluating"):
        parts = [evaluation(Results(db, e, models), by, own_rows) for e in find_sets(db, sets)]
    return notes_last(pd.concat(parts, ignore_index=True))


@progress("Evaluating")
def agreement(db: Database, sets: Names, *, by: Names = ()) -> pd.DataFrame:
    """How far people agree with each other in some `sets`, split `by` factors or columns.

    For ratings, returns a row for each group, with `n`, `participants`, `reliability`, `ceiling`
    and `participant_r`. For choices, a row for each `option`, with its `share` and binomial tests.
    """
    found = []
    for results in (Results(db, entry) for entry in find_sets(db, sets)):
        if By.of(results, by).participant:
            raise InputError("Agreement is among several people. Leave --by participant out.")
        for keys, rows, responses in splits(results, by):
            if are_choices(rows):
                graded = are_graded(results, rows)
                ceiling = Comparisons.of(results, rows, responses).ceiling() if graded else {}
                found += [keys | figures | ceiling for figures in Choices(rows, responses).people()]
            else:
                human, responses = ratings.human_means(rows, responses)
                found.append(keys | {"n": human.count()} | ratings.people(responses))
    return _table(found)


def evaluation(results: Results, by: Names = (), own_rows: bool = False) -> pd.DataFrame:
    groups, found = list(splits(results, by)), []
    require_scores(results)
    note_pooling(results, by)
    caveats = {model: results.caveats(model) for model in results.scores}
    each_person = By.of(results, by).participant
    for keys, rows, responses in groups:
        scores, mixed = results.scores.loc[rows.index], _mixed_scales(results, rows, responses)
        if each_person:
            fits = individuals.choice_fits if are_choices(rows) else individuals.rating_fits
            fitted = fits(rows, scores, responses, own_rows)
        elif are_graded(results, rows):
            fitted = _comparisons(results, rows, responses, own_rows)
        elif are_choices(rows):
            fitted = Choices(rows, responses).fits(scores, own_rows)
        else:
            fitted = _ratings(rows, scores, responses, own_rows)
        leading = dict.fromkeys(["participant", *LEADING] if each_person else LEADING)
        for figures in fitted:
            notes = [figures.get("note"), *caveats[figures["model"]], mixed]
            found.append(
                keys | leading | figures | {"note": "; ".join(filter(None, notes)) or None}
            )
    table = _table(found)
    return table.astype(dict.fromkeys(LEADING[2:], float) | {"note": "str"})


def require_scores(results: Results) -> None:
    if results.scores.columns.empty:
        raise InputError(
            f"No current model has scored {results.entry.pinned_name}. A changed space or set "
            f"needs scoring again. Run: inductdb score {results.entry.pinned_name} --model overlap"
        )


def splits(results: Results, by: Names) -> Iterator[tuple[Figures, pd.DataFrame, pd.DataFrame]]:
    """The groups to analyse apart: their leading columns, rows with human data, and responses."""
    names = By.of(results, by)
    for levels, part in by_level(results, names.factors):
        leading = {"stimulus_set": results.entry.name}
        leading |= {set_apart(name, OWN_COLUMNS, mark="factor"): v for name, v in levels.items()}
        for keys, rows in _split_rows(part, names.columns):
            yield leading | keys, rows, part.responses


def _split_rows(results: Results, by: Names) -> Iterator[tuple[Figures, pd.DataFrame]]:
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
    graded = rows.index.isin(results.preference.index) if choice.any() else choice
    kinds = pd.Series(np.select([graded, choice, answered & both], [3, 2, 1], 0), rows.index)
    mixed = kinds.nunique() > 1
    for (*values, kind), group in rows.groupby([*keys, kinds], dropna=False):
        leading = dict(zip(names, values, strict=True))
        yield leading | ({"rows": KINDS[kind]} if mixed else {}), group


def notes_last(table: pd.DataFrame) -> pd.DataFrame:
    return table[[*table.columns.drop("note"), "note"]]


def are_choices(rows: pd.DataFrame) -> bool:
    return bool(rows.index[0][1])


def _ratings(
    rows: pd.DataFrame, scores: pd.DataFrame, responses: pd.DataFrame, own_rows: bool
) -> Iterator[Figures]:
    human, responses = ratings.human_means(rows, responses)
    columns = {str(model): values.to_numpy() for model, values in scores.items()}

    def ceiling(used: Mask) -> Figures:
        positions = rows.index.get_level_values("position")[used]
        people = ratings.people(responses[responses["position"].isin(positions)])
        return {k: v for k, v in people.items() if k in ("ceiling", "participant_r")}

    return ratings.with_ceilings(ratings.fits(columns, human.to_numpy(), own_rows), ceiling)


def _comparisons(
    results: Results, rows: pd.DataFrame, responses: pd.DataFrame, own_rows: bool
) -> Iterator[Figures]:
    scores = results.scores.loc[rows.index]
    graded = Comparisons.of(results, rows, responses).fits(scores, own_rows)
    for figures, sides in zip(graded, Choices(rows, responses).fits(scores, own_rows), strict=True):
        yield figures | {key: sides[key] for key in sides if key not in OF_VOTES}


def _mixed_scales(results: Results, rows: pd.DataFrame, responses: pd.DataFrame) -> str | None:
    """Warn if some column parts the ratings into groups of very different magnitude."""
    if any(results.cells[cell].scale for cell in responses["cell"].unique()):
        return None
    for column in ["task", "effect", *results.covariates] if not are_choices(rows) else []:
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
