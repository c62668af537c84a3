"""A person who goes through an exported page twice has one answer to each stimulus.

The page says when each sitting `started`. Other files have no such column.
"""

import pandas as pd

from inductdb.store.importers.answers.factors import OPTION_ORDER
from inductdb.store.importers.answers.files import ResponseFile
from inductdb.store.importers.answers.repeats import KEY, SAME

STARTED = "inductdb_started"


def with_starts(file: ResponseFile, answers: pd.DataFrame) -> pd.DataFrame:
    if (column := file.table.find(STARTED)) is None:
        return answers
    file.used.add(column)
    started = file.table.text(column).take(answers["row"]).set_axis(answers.index)
    return answers.assign(started=started.mask(started == ""))


def repeated(given: pd.DataFrame, levels: pd.DataFrame) -> pd.Series:
    """Each answer to a stimulus after its first: of a later sitting, or of one posted twice."""
    if "started" not in given:
        return pd.Series(False, given.index)
    key = given[SAME].join(_named(levels).add_prefix("="))
    in_order = key.loc[given["started"].dropna().sort_values(kind="stable").index]
    return in_order.duplicated().reindex(given.index, fill_value=False)


def after_a_stored_one(
    given: pd.DataFrame, levels: pd.DataFrame, stored: pd.DataFrame, stored_levels: pd.DataFrame
) -> pd.Series:
    """The answers that differ from those which the person has stored, under the same factors."""
    if "started" not in given:
        return pd.Series(False, given.index)
    comparable = stored[
        stored_levels.reindex(columns=list(_named(levels))).notna().all(axis=1).to_numpy()
    ]
    theirs = given[KEY].join(
        comparable.drop_duplicates(KEY).set_index(KEY)[["value", "rt"]], on=KEY
    )
    differs = (theirs["value"] != given["value"]) | (abs(theirs["rt"] - given["rt"]) > 0)
    return differs & theirs["value"].notna() & given["started"].notna()


def _named(levels: pd.DataFrame) -> pd.DataFrame:
    return levels.drop(columns=OPTION_ORDER, errors="ignore")
