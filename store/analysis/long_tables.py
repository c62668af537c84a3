"""A row for each answer, with all that a regression on it might want."""

import re

import pandas as pd

from inductdb.store.analysis.choices import lean
from inductdb.store.analysis.evaluation import Names
from inductdb.store.analysis.results import COLUMNS, Results
from inductdb.store.analysis.sameness import stimulus_keys
from inductdb.store.db.database import Database
from inductdb.store.entities.cells import factor_headers
from inductdb.store.entities.covariates import set_apart
from inductdb.store.entities.participants import shown
from inductdb.store.entities.responses import NO_TRIAL
from inductdb.store.entities.sets import find_sets
from inductdb.store.errors import InputError
from inductdb.store.progress import progress

OWN = [*"stimulus_set participant argument repeat trial rt value chose_1 high".split(), *COLUMNS]

GIVING_WAY = ("condition", "effect", "property", "task")
"""A factor that has one of these names keeps it."""


@progress("Joining answers and scores")
def long_table(db: Database, sets: Names, *, models: Names = ()) -> pd.DataFrame:
    """A row for each answer to some `sets` that is not excluded, as lme4 and brms take it.

    It has the `participant`, their factors, `trial`, `rt`, the stimulus and its covariates, and the
    `value`. `argument` is the same for rows that hold the same one, and `high` is 0.5 or -0.5. A
    choice has the `option` taken and `chose_1`.

    Each model has a column, named as in `scm`, or `scm_alpha_0.2` if there are several. In a choice
    it holds the first option's score less the second's, and `scm_1` the first's own. `models` keeps
    only some.
    """
    everything = [Results(db, entry, models) for entry in find_sets(db, sets)]
    for results in everything:
        if results.responses.empty:
            raise InputError(
                f"{results.entry.pinned_name} has no responses. `inductdb export predictions` "
                "writes a row for each stimulus."
            )
    parts = _comparable([_answers(results) for results in everything], everything)
    labels = sorted({label for results in everything for label in results.scores})
    names = model_columns(labels, {column for part in parts for column in part})
    joined = (
        part.join(_scores(results, names), on="position")
        for part, results in zip(parts, everything, strict=True)
    )
    return pd.concat(joined, ignore_index=True).drop(columns="position")


def _comparable(parts: list[pd.DataFrame], sets: list[Results]) -> list[pd.DataFrame]:
    """Make `argument`, `pair` and `value` mean the same in every set's answers."""
    if len(parts) == 1:
        return parts
    first_named: dict[int, str] = {}
    scales = [results.rating_scales for results in sets]
    for part, results, own in zip(parts, sets, scales, strict=True):
        name, keys = results.entry.name, part["position"].map(stimulus_keys(results.rows))
        first_named = dict(zip(keys, f"{name} " + part["argument"], strict=True)) | first_named
        part["argument"] = keys.map(first_named)
        part["pair"] = f"{name} " + part["pair"].astype("str")
        if len(own) == 1 < len(set().union(*scales)):
            ((low, high),) = own
            rated = part["chose_1"].isna() if "chose_1" in part else slice(None)
            part.loc[rated, "value"] = 100 * (part["value"] - low) / (high - low)
    return parts


def model_columns(labels: list[str], taken: set[str]) -> dict[str, str]:
    """For each label the shortest name that is its own, and that an R formula takes."""
    words = {label: re.split("[:,]", label.removeprefix("imported:")) for label in labels}
    names: dict[str, str] = {}
    for label, (kind, *settings) in words.items():
        rivals = [other for other in words.values() if other[0] == kind]
        telling = [word for word in settings if not all(word in other for other in rivals)]
        name = re.sub(r"[^\w.]+", "_", "_".join([kind, *telling])).strip("_")
        name = name if name[:1].isalpha() else f"model_{name}"
        while taken & (own := {name, f"{name}_1", f"{name}_2", f"{name}_3"}):
            name += "_score"
        names[label], taken = name, taken | own
    return names


def _answers(results: Results) -> pd.DataFrame:
    responses, stimuli = results.responses, _stimuli(results)
    codes, people = responses["participant"].factorize()
    answers = responses[["position", "repeat", "trial", "rt", "value"]].astype({"trial": "Int64"})
    answers["trial"] = answers["trial"].mask(answers["trial"] == NO_TRIAL)
    if results.entry.details["choices"]:
        choices = results.rows.query("option > 0").index.get_level_values("position")
        option = responses["option"].where(responses["position"].isin(choices))
        answers["option"] = option.where(option > 0).astype("Int64")
        answers["chose_1"] = option.map({0: 0.5, 1: 1.0, 2: 0.0, 3: 0.0})
    factors = results.levels.loc[responses["cell"]].set_axis(responses.index)
    taken = [name for name in (*OWN, *stimuli) if name not in GIVING_WAY]
    factors = factors.rename(columns=factor_headers(factors, taken))
    stimuli = stimuli.rename(columns={n: f"{n} (stimulus)" for n in GIVING_WAY if n in factors})
    who = {"stimulus_set": results.entry.name}
    who |= {"participant": pd.array(list(map(shown, people)), "str").take(codes)}
    table = pd.concat([pd.DataFrame(who, responses.index), factors, answers], axis="columns")
    return table.join(stimuli, on="position")


def _stimuli(results: Results) -> pd.DataFrame:
    """A row for each position. A choice joins its options with `|`, as the view `stimuli` does."""
    apart = {name: set_apart(name, OWN, results.covariates) for name in results.covariates}
    rows = results.rows.rename(columns=apart).drop(columns=["human", "human_n"])
    stimuli = rows[rows.index.get_level_values("option") <= 1].droplevel("option")
    for _, later in rows.query("option > 1").groupby("option"):
        texts = later[["premises", "conclusion"]].droplevel("option")
        stimuli.loc[texts.index, texts.columns] += " | " + texts
    stimuli.insert(1, "argument", stimuli["id"].groupby(stimulus_keys(rows)).transform("min"))
    high = stimuli["condition"].str.lower().map({"high": 0.5, "low": -0.5})
    stimuli.insert(stimuli.columns.get_loc("pair"), "high", high)
    return stimuli


def _scores(results: Results, names: dict[str, str]) -> pd.DataFrame:
    columns = {}
    for label, scores in results.scores.items():
        options, name = scores.unstack(), names[label]
        columns[name] = options[0] if 0 in options else lean(options)
        if 1 in options:
            columns[name] = columns[name].fillna(lean(options))
            columns |= {f"{name}_{n}": options[n] for n in options if n}
    return pd.DataFrame(columns, results.rows.index.unique("position"))
