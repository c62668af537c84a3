"""Moving stored answers to the people whom a corrected import gives them to."""

import pandas as pd

from inductdb.store.importers.answers.repeats import KEY

ALIKE = ["namesake", "stimulus", "value"]


def regrouped(
    given: pd.DataFrame, levels: pd.DataFrame, stored: pd.DataFrame, stored_levels: pd.DataFrame
) -> pd.DataFrame:
    """Each stored answer that `given` has as new, with its `new participant` and `new repeat`.

    It has the same id, stimulus and value, and the same level of each factor that the store knows.
    Each table of levels has a row for each of its answers.
    """
    known = [name for name in levels if name in stored_levels.dropna(axis=1, how="all")]
    ours = given.assign(levels=_joined(levels[known]))[given["new"]]
    theirs = stored.assign(levels=_joined(stored_levels[known]))
    theirs = theirs[~theirs.set_index(KEY).index.isin(given.set_index(KEY).index)]
    if not known or len(known) < levels.shape[1]:  # Then it must be a person whom `given` parts.
        theirs = theirs[theirs["participant"].isin(given["participant"])]
    same = [*ALIKE, "levels", "turn"]
    ours["turn"] = ours.groupby(same[:-1]).cumcount()
    theirs["turn"] = theirs.groupby(["entry", *same[:-1]]).cumcount()
    new = {"participant": "new participant", "repeat": "new repeat"}
    return theirs.merge(ours[[*same, *new]].rename(columns=new), on=same)


def _joined(levels: pd.DataFrame) -> list[str]:
    return [repr(row) for row in levels.fillna("").to_numpy().tolist()]
