"""Whether people, and each model, put an effect's high group above its low group."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from inductdb.store.analysis import statistics
from inductdb.store.analysis.contrasts import Contrast, contrasts, has_groups, has_participants
from inductdb.store.analysis.evaluation import Names, notes_last, require_scores
from inductdb.store.analysis.findings import DIFFER, PEOPLE, findings
from inductdb.store.analysis.item_tests import over_arguments
from inductdb.store.analysis.levels import By, check_count, in_order, note_pooling
from inductdb.store.analysis.people import effect_in_people, levels_differ
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures
from inductdb.store.db.database import Database
from inductdb.store.entities.covariates import set_apart
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError, listing
from inductdb.store.language.names import several
from inductdb.store.progress import log, progress

COLUMNS = (
    "stimulus_set effect model n high low difference ci_low ci_high t p d p_holm verdict "
    "pairs t_paired p_paired verdict_paired covariate covariate_r covariate_p "
    "participants df F df_levels finding note"
).split()
ALPHA = 0.05
MEANS_ALONE = "from means alone, so it holds for these participants"


def effects(db: Database, sets: Names, *, by: Names = (), models: Names = ()) -> pd.DataFrame:
    """Whether people and models put high groups above low ones, in some `sets`.

    `by` names a factor or column whose levels are tested apart, and then compared. `models` keeps
    only some models.

    Returns a row for each set, `effect` and `model`, which is `people` for the human data: the
    means `high` and `low`, their `difference` with `ci_low` and `ci_high`, `t`, `df`, `p`, `d`,
    and a `verdict` of shown, absent or reversed. That is by `p_holm`, which corrects over one
    model's effects in one set. `finding` says it in words. The columns that end in `_paired` are
    for rows that pair up, and `covariate_r` is with the first numeric covariate.
    """
    if len(names := several(by or ())) > 1:
        raise InputError("Effects are compared by one factor at a time.")
    wanted = [model for model in several(models) if model != PEOPLE]
    with progress("Testing effects"):
        parts = [effect_table(Results(db, e, wanted), *names) for e in find_sets(db, sets)]
    table = notes_last(pd.concat(parts, ignore_index=True))
    if several(models) and not wanted:
        return table[table["model"] == PEOPLE].reset_index(drop=True)
    return table


def effect_table(results: Results, by: str | None = None) -> pd.DataFrame:
    _check(results)
    note_pooling(results, by or ())
    name, found = _meant(results, by), list[Figures]()
    for contrast in contrasts(results):
        answers = contrast.answers(results.responses)
        if name is None:
            found += _tests(results, contrast, answers)
            continue
        if name in results.levels:
            answers["level"] = answers["cell"].map(results.levels[name])
        else:
            answers["level"] = answers["position"].map(contrast.rows[name])
        for level, part, own in _levels(results, contrast, answers, name):
            found += [figures | {"level": level} for figures in _tests(results, part, own)]
        if (known := answers.dropna(subset="level"))["level"].nunique() > 1:
            found.append({"effect": contrast.name, "model": PEOPLE} | _comparison(known))
    return _table(results, found, name)


def model_verdicts(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """The tests of `effect_table`, for these scores alone, on the high and low inductions."""
    if scores.empty or not has_groups(results) or (results.rows["task"] == "similarity").all():
        return pd.DataFrame()
    other = copy(results)
    other.scores, published = scores, "citation" in results.entry.details
    found = [
        {"effect": contrast.name, "model": model} | over_arguments(contrast, values, [], published)
        for contrast in contrasts(other, split=False)
        for model, values in contrast.values.items()
    ]
    return _table(results, found, None)[["stimulus_set", "effect", "model", "verdict"]]


def _check(results: Results) -> None:
    if not (has_groups(results) or results.entry.details["choices"]):
        raise InputError(
            f"{results.entry.name} has no high and low groups. Import it with a column 'group' "
            "that says high or low, or make a set with `inductdb generate`."
        )
    if results.rows["human"].isna().all():
        require_scores(results)
    groups = results.rows["condition"].str.lower()
    others = groups[~groups.isin(["high", "low"])].fillna("(empty)")
    if len(others := others[others.index.get_level_values("option") == 0]):
        log.warning(
            "Left out of %s: %d rows whose group is %s.",
            results.entry.name,
            len(others),
            listing(others.unique()),
        )


def _meant(results: Results, by: str | None) -> str | None:
    if by and By.of(results, by).participant:
        raise InputError("Effects are tested over participants. Try `evaluate --by participant`.")
    name = (results.factor(by) or results.column(by)) if by else None
    if name == "condition" and name not in results.levels:
        raise InputError(
            f"{results.entry.name} has no factor {by}, and its stimuli's condition is high or low. "
            f"To keep that column of a response file, import it again with --factor {by}."
        )
    return name


def _levels(
    results: Results, contrast: Contrast, answers: pd.DataFrame, name: str
) -> Iterator[tuple[object, Contrast, pd.DataFrame]]:
    """Each level, with the rows that it has and their answers."""
    of_rows = contrast.rows[name] if name not in results.levels else None
    levels = in_order((answers["level"] if of_rows is None else of_rows).unique())
    check_count(len(levels), name)
    for level in levels or [None]:
        own = answers[answers["level"].isin([level])]
        if of_rows is not None:
            yield level, contrast.where(of_rows.isin([level])), own
        else:
            part = contrast.where(contrast.keys.index.isin(own["position"]) | own.empty)
            means = own.groupby("position")["value"].mean()
            yield level, replace(part, rows=part.rows.assign(human=means)), own


def _tests(results: Results, contrast: Contrast, answers: pd.DataFrame) -> Iterator[Figures]:
    leading, published = {"effect": contrast.name}, "citation" in results.entry.details
    if has_participants(answers):
        figures = effect_in_people(answers)
        if contrast.of_choices and (answers["option"] == 3).any():
            figures |= _notes(figures, "a third option counts half for each of the others")
        yield leading | {"model": PEOPLE} | figures
    elif len(answers):
        means = answers.set_index("position")["value"].reindex(contrast.rows.index)
        figures = over_arguments(
            contrast, means if contrast.has_two_sides else 2 * means - 1, [], published
        )
        yield leading | {"model": PEOPLE} | figures | _notes(figures, MEANS_ALONE)
    for model, values in contrast.values.items():
        figures = over_arguments(contrast, values, [*results.covariates, "human"], published)
        notes = results.caveats(model)
        if contrast.split_by and contrast.split_by in results.spaces(model):
            notes.append("circular: the groups were split on the space that it reads")
        yield leading | {"model": model} | figures | _notes(figures, *notes)


def _notes(figures: Figures, *more: str) -> Figures:
    return {"note": "; ".join(filter(None, [figures.get("note"), *more]))}


def _comparison(answers: pd.DataFrame) -> Figures:
    levels = in_order(answers["level"].unique())
    numbered = answers.assign(level=answers["level"].map(levels.index))
    figures = levels_differ(numbered.fillna({"participant": 0}))
    if not has_participants(answers):
        figures |= {"participants": None, "note": MEANS_ALONE}
    label = " - ".join(map(_label, levels)) if len(levels) == 2 else "all levels"
    return figures | {"level": label, "comparison": True}


def _label(level: object) -> str:
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def _table(results: Results, found: list[Figures], by: str | None) -> pd.DataFrame:
    table = pd.DataFrame(found).assign(stimulus_set=results.entry.name)
    table = table.reindex(columns=[*COLUMNS[:2], "level", *COLUMNS[2:], "comparison"])
    compares, level = table.pop("comparison").notna(), table.pop("level")
    families = table.groupby(["model", level.astype("str").mask(compares, "")], dropna=False)
    table["p_holm"] = families["p"].transform(statistics.holm)
    table["verdict"] = _verdict(table["difference"], table["p_holm"])
    table.loc[compares & (table["p_holm"] < ALPHA), "verdict"] = DIFFER
    corrected = families["p_paired"].transform(statistics.holm)
    table["verdict_paired"] = _verdict(table["t_paired"], corrected)
    if by:
        by = set_apart(by, COLUMNS, mark="factor" if by in results.levels else "covariate")
        table.insert(2, by, level.map(_label, na_action="ignore").astype("str"))
    table["finding"], table["note"] = findings(table, by, compares), table["note"].replace("", None)
    counts = dict.fromkeys(["pairs", "participants", "df_levels"], "Int64")
    return table.astype(counts | dict.fromkeys(["covariate", "finding", "note"], "str"))


def _verdict(sign: pd.Series, p: pd.Series) -> pd.Series:
    verdict = np.where(p >= ALPHA, "absent", np.where(sign > 0, "shown", "reversed"))
    return pd.Series(verdict, p.index, dtype="str").where(p.notna())
