"""Which stored answer each given one is, or else which repeat it will be."""

import pandas as pd

from inductdb.store.errors import InputError

SAME = ["participant", "stimulus"]
KEY = [*SAME, "repeat"]
FEWEST_TWINS = 4


def repeat_numbers(
    given: pd.DataFrame, levels: pd.DataFrame, stored: pd.DataFrame, stored_levels: pd.DataFrame
) -> pd.Series:
    """An answer is the stored one that has the same turn, under the same levels.

    Within a file, a person's further answers to a stimulus are repeats. Each table of levels has a
    row for each of its answers.
    """
    if stored.empty and given["file"].nunique() == 1:
        return given.groupby(SAME, sort=False).cumcount()
    answer = _same_answer(given, levels, given["file"])
    once = ~answer.duplicated()
    both = pd.concat([stored[KEY], given.loc[once, SAME]], ignore_index=True)
    shared = pd.concat([stored_levels, levels[once]], join="inner", ignore_index=True)
    repeat = (
        both["repeat"].groupby(_same_answer(both, shared, both["repeat"].isna())).transform("max")
    )
    new = repeat.isna()
    after = both.groupby(SAME, sort=False)["repeat"].transform("max").fillna(-1)[new] + 1
    repeat[new] = after + both[new].groupby(SAME, sort=False).cumcount()
    return answer.map(repeat[len(stored) :].astype(int).set_axis(answer[once]))


def _same_answer(answers: pd.DataFrame, levels: pd.DataFrame, source: pd.Series) -> pd.Series:
    """A number that is the same for an answer in each source. A level counts if all have one."""
    occasion = question = answers.groupby(SAME, sort=False).ngroup()
    for _, level in levels.items():
        known = level.where(level.notna().groupby(question).transform("all"))
        occasion = occasion.groupby([occasion, known], dropna=False, sort=False).ngroup()
    turn = occasion.groupby([occasion, source], sort=False).cumcount()
    return occasion.groupby([occasion, turn], sort=False).ngroup()


def refuse_twins(given: pd.DataFrame, stored: pd.DataFrame, total: int) -> None:
    """Raise if the new answers are stored ones again, which only their labels tell apart.

    `total` is the number of answers that the set has.
    """
    spare = stored[~stored.set_index(KEY).index.isin(given.set_index(KEY).index)]
    pairs = (
        given[given["new"]]
        .reset_index()
        .merge(spare, on=["namesake", "stimulus"], suffixes=("", " stored"))
    )
    two_people = ["participant", "participant stored"]
    alike = pairs.assign(same=pairs["value"] == pairs["value stored"]).groupby(two_people)["same"]
    twins = pairs[alike.transform("all").astype(bool)].drop_duplicates("index")
    most = len(twins) + (~given["new"]).sum() >= min(len(given), total) / 2
    if most and len(twins) >= FEWEST_TWINS and twins["value"].nunique() > 1:
        raise InputError(
            f"{twins['source'].iloc[0]} has {len(twins):,} answers that are stored already under "
            "other levels, or with other cells in their rows. If they are those answers, add "
            "--relabel. If they are further ones that happen to be the same, give them a --factor "
            "and name it with --between or --within."
        )
