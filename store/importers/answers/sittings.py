"""A person who goes through an exported page twice counts once, with their first answers.

The page says when each sitting `started`. Other files have no such column.
"""

import pandas as pd

from inductdb.store.importers.answers.factors import OPTION_ORDER
from inductdb.store.importers.answers.files import ResponseFile

STARTED = "inductdb_started"
KEY = ["participant", "stimulus", "repeat"]


def with_starts(file: ResponseFile, answers: pd.DataFrame) -> pd.DataFrame:
    if (column := file.table.find(STARTED)) is None:
        return answers
    file.used.add(column)
    started = file.table.text(column).take(answers["row"]).set_axis(answers.index)
    return answers.assign(started=started.mask(started == ""))


def repeated(given: pd.DataFrame, levels: pd.DataFrame) -> pd.Series:
    """The answers of later sittings, and of a sitting that was posted twice."""
    if "started" not in given:
        return pd.Series(False, given.index)
    named = [level for name, level in levels.items() if name != OPTION_ORDER]
    person = given.groupby(["participant", *named], dropna=False).ngroup()
    first = given["started"] == given["started"].groupby(person).transform("min")
    twice = given[["stimulus", "started"]].assign(person=person).duplicated()
    return given["started"].notna() & (~first | twice)


def after_a_stored_one(given: pd.DataFrame, stored: pd.DataFrame) -> pd.Series:
    """The answers of sittings that contradict what the same person has stored."""
    if "started" not in given:
        return pd.Series(False, given.index)
    theirs = given[KEY].join(stored.drop_duplicates(KEY).set_index(KEY)[["value", "rt"]], on=KEY)
    differs = (theirs["value"] != given["value"]) | (abs(theirs["rt"] - given["rt"]) > 0)
    differs &= theirs["value"].notna() & given["started"].notna()
    sitting = given.groupby(["participant", "started"], dropna=False).ngroup()
    return differs.groupby(sitting).transform("any")
