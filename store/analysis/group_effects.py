"""Whether a model scores an effect's high group above its low group."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inductdb.store.analysis import statistics
from inductdb.store.analysis.choices import lean, pair_differences
from inductdb.store.analysis.evaluation import Names, notes_last, require_scores
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import Figures
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.likeness import Likeness
from inductdb.store.entities.sets import find_sets
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import InputError, listing
from inductdb.store.progress import log, progress

COLUMNS = (
    "stimulus_set effect model n high low difference ci_low ci_high t p d p_holm verdict "
    "pairs t_paired p_paired verdict_paired covariate covariate_r covariate_p note"
)
SPLIT_EFFECT = "nonmonotonicity-specific"
ALPHA = 0.05


def effects(db: Database, sets: Names, *, models: Names = ()) -> pd.DataFrame:
    """Whether models score high groups above low ones, in some `sets`. `models` keeps only some.

    Returns a row for each set, `effect` and `model`: the means `high` and `low`, their
    `difference` with `ci_low` and `ci_high`, `t`, `p`, `d`, and a `verdict` of shown, absent or
    reversed. That is by `p_holm`, which corrects over one model's effects in one set. The columns
    that end in `_paired` are for rows that pair up, and `covariate_r` is with the first numeric
    covariate.
    """
    with progress("Testing effects"):
        parts = [effect_table(Results(db, entry, models)) for entry in find_sets(db, sets)]
    return notes_last(pd.concat(parts, ignore_index=True))


def has_groups(results: Results) -> bool:
    return {"high", "low"} <= set(results.rows["condition"].str.lower().unique())


def effect_table(results: Results) -> pd.DataFrame:
    if not has_groups(results):
        raise InputError(
            f"{results.entry.name} has no high and low groups. Import it with a column 'group' "
            "that says high or low, or make a set with `inductdb generate`."
        )
    require_scores(results)
    groups = results.rows["condition"].str.lower()
    if len(others := groups[~groups.isin(["high", "low"])].fillna("(empty)")):
        log.warning(
            "Left out of %s: %d rows whose group is %s.",
            results.entry.name,
            len(others),
            listing(others.unique()),
        )
    found = []
    for effect, rows, values, split_by in effect_groups(results):
        for model in values:
            figures = _test(rows, values[model], results.covariates)
            notes = [figures.get("note"), *results.caveats(model)]
            if split_by and split_by in results.spaces(model):
                notes.append("circular: the groups were split on the space that it reads")
            note = "; ".join(filter(None, notes)) or None
            found.append({"effect": effect, "model": model} | figures | {"note": note})
    table = (
        pd.DataFrame(found).assign(stimulus_set=results.entry.name).reindex(columns=COLUMNS.split())
    )
    table["p_holm"] = table.groupby("model")["p"].transform(statistics.holm)
    table["verdict"] = _verdict(table["t"], table["p_holm"])
    corrected = table.groupby("model")["p_paired"].transform(statistics.holm)
    table["verdict_paired"] = _verdict(table["t_paired"], corrected)
    return table.astype({"pairs": "Int64", "covariate": "str", "note": "str"})


def effect_groups(results: Results) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str | None]]:
    """Each effect with its rows, its models' values, and the space that split it, if one did.

    The value of a choice is how far its first option is ahead of its second.
    """
    first = results.rows.index.get_level_values("option") <= 1
    rows, values = (table[first].droplevel("option") for table in (results.rows, results.scores))
    if results.entry.details["choices"]:
        chosen = results.scores.drop(0, level="option", errors="ignore")
        leans = chosen.apply(lambda scores: lean(scores.unstack()))
        values.loc[leans.index] = leans
    rows = rows.assign(
        condition=rows["condition"].str.lower(), effect=rows["effect"].fillna(results.entry.name)
    )
    rows = rows[rows["condition"].isin(["high", "low"])]
    for effect, group in rows.groupby("effect", sort=False):
        yield effect, group, values.loc[group.index], results.entry.details.get("split by")
        if effect == SPLIT_EFFECT:
            for name, half, space in _by_similarity(results, group):
                yield f"{effect} ({name})", half, values.loc[half.index], space


def _by_similarity(results: Results, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """The pairs above and below the median similarity of the lone premise to the conclusion."""
    alone = rows[(rows["n_premises"] == 1) & rows["pair"].notna()].drop_duplicates("pair")
    if alone.empty or not catalogue.default_name(results.db, "space"):
        return
    space = open_space(results.db)
    # A verifier has only the vectors that someone has needed, and other sets' must not count.
    read = (name for label in results.scores for name in results.spaces(label))
    if space.any_word and space.entry.name not in read:
        return
    likeness = Likeness(space, [*alone["premises"].unique(), *alone["conclusion"].unique()])
    similarity = pd.Series(likeness.between(alone["premises"], alone["conclusion"]), alone["pair"])
    if similarity.notna().mean() > 0.9:
        of_rows, middle = rows["pair"].map(similarity), similarity.median()
        yield "similar", rows[of_rows > middle], likeness.space.entry.name
        yield "dissimilar", rows[of_rows <= middle], likeness.space.entry.name


def _test(rows: pd.DataFrame, values: pd.Series, covariates: list[str]) -> Figures:
    if values.hasnans:
        rows, values = rows[values.notna()], values.dropna()
    high = (rows["condition"] == "high").to_numpy()
    figures = {"n": len(values)} | statistics.unpaired(
        values[high].to_numpy(), values[~high].to_numpy()
    )
    if rows["pair"].notna().any():
        figures |= statistics.paired(pair_differences(values, rows).to_numpy(), values.abs().max())
    for name in [*covariates, "human"]:
        known = rows[name].notna()
        if rows[name].dtype.kind == "f" and statistics.varies(rows[name][known]):
            linear = statistics.correlation(values[known].to_numpy(), rows[name][known].to_numpy())
            return figures | {
                "covariate": name,
                "covariate_r": linear.get("r"),
                "covariate_p": linear.get("p"),
            }
    return figures


def _verdict(t: pd.Series, p: pd.Series) -> pd.Series:
    verdict = np.where(p >= ALPHA, "absent", np.where(t > 0, "shown", "reversed"))
    return pd.Series(verdict, t.index, dtype="str").where(p.notna())
