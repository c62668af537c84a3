"""Keeping codes for no answer, and ratings on different scales, out of one mean.

A table of raters here has a row a person, with their `bottom` and `top` rating and their number
of `answers`.
"""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd

from inductdb.store.errors import InputError
from inductdb.store.formats.numbers import SHORT_SCALE, UNANSWERED
from inductdb.store.importers.answers.files import ResponseFile

LARGE_CODES = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9999, 99999]
CODES = [-1, -7, -8, -9, -66, *LARGE_CODES, *(-code for code in LARGE_CODES)]
"""What people use for no answer."""
USUAL_TOPS = (4, 5, 6, 7, 9, 10, 20)
UNLIKELY, MOST_GROUPS = 1e-3, 30
STATE_IT = "Import each with its own --scale LOW HIGH, which adds the scale to stored ratings too."


def without_codes(
    files: list[ResponseFile], given: pd.DataFrame, stored: pd.DataFrame, left_out: Counter[str]
) -> pd.DataFrame:
    """Where no scale is stated, leave -99 out, and refuse any other code far from the rest."""
    values = given["value"][given["rated"] & given["low"].isna()]
    if not (is_code := values.isin(CODES)).any():
        return given
    rest = pd.concat([values[~is_code], stored["bottom"], stored["top"]])
    rest, codes = rest[rest != UNANSWERED], values[is_code]
    unanswered = (codes == UNANSWERED) & ~(rest < -SHORT_SCALE).any()
    stray = (codes == UNANSWERED) | (codes.abs() > 5 * max(20, rest.abs().max()))
    if len(rest) > 1:
        stray |= (codes.abs() > 60) & (rest.abs().max() <= SHORT_SCALE)
    if len(rest) > 1 and rest.min() >= 0:
        stray |= (codes < -1) | ((codes < 0) & (rest.max() > 3))
    if (stray := stray & ~unanswered).any():
        first = given.loc[stray.idxmax()]
        problem = "may be a code for no answer. If so, use --missing. If not, state the --scale"
        files[first["file"]].table.fail(
            first["row"], first["column"], f"{first['value']:g} {problem}"
        )
    left_out["empty answers"] += int(unanswered.sum())
    return given.drop(codes.index[unanswered]).reset_index(drop=True)


def refuse_mixed_scales(
    files: list[ResponseFile], new: pd.DataFrame, levels: pd.DataFrame, stored: pd.DataFrame
) -> None:
    """Raise unless the `new` ratings can be averaged with each other and with the `stored` ones."""
    stated = new["low"].notna()
    if stated.any() and (not stated.all() or stored["scale_low"].isna().any()):
        raise InputError(
            "The set would have ratings without a scale beside those with one. Import the files "
            "of the others again with their --scale, or else the file from `export responses`."
        )
    if len(new) and not stated.any() and len(known := stored.dropna(subset="scale_low")):
        low, high = known[["scale_low", "scale_high"]].iloc[0]
        raise InputError(
            f"The set has ratings on a scale from {low:g} to {high:g}. State that of "
            f"{new['source'].iloc[0]} with --scale LOW HIGH."
        )
    if new.empty or stated.any():
        return
    _compare({"the stored ones": stored} | _raters(new, _sources(files, new)), subtle=True)
    for name, level in levels.loc[new.index].items():
        if 1 < level.nunique() <= MOST_GROUPS:
            groups = _raters(new, f"those with {name}=" + level)
            _compare({label: some for label, some in groups.items() if len(some) > 1}, subtle=False)


def _sources(files: list[ResponseFile], ratings: pd.DataFrame) -> pd.Series:
    """A name for each rating's file. An experiment's files of one person each count as one."""
    alone = ratings.groupby("file")["participant"].nunique() == 1
    kinds = {n: frozenset(files[n].table.keys) if one else n for n, one in alone.items()}
    names: dict[object, str] = {}
    for n, kind in kinds.items():
        source = files[n].table.source
        names.setdefault(kind, f"{source} ({n + 1})" if source in names.values() else source)
    return ratings["file"].map({n: names[kind] for n, kind in kinds.items()})


def _raters(ratings: pd.DataFrame, group: pd.Series) -> dict[str, pd.DataFrame]:
    own = ratings.groupby([group.rename("group"), "participant"])["value"]
    return dict(iter(own.agg(bottom="min", top="max", answers="size").groupby("group")))


def _compare(groups: dict[str, pd.DataFrame], subtle: bool) -> None:
    largest = sorted(groups, key=lambda name: -groups[name]["answers"].sum())[:MOST_GROUPS]
    for one, other in permutations([name for name in largest if len(groups[name])], 2):
        if _has_shorter_scale(groups[one], groups[other], subtle):
            ranges = (
                f"{name} from {groups[name]['bottom'].min():g} to {groups[name]['top'].max():g}"
                for name in (one, other)
            )
            raise InputError(
                f"Ratings seem to be on two scales: {', and '.join(ranges)}. {STATE_IT}"
            )


def _has_shorter_scale(ours: pd.DataFrame, theirs: pd.DataFrame, subtle: bool) -> bool:
    top, beyond = ours["top"].max(), theirs["top"]
    if ours["answers"].sum() < 4 or ours["bottom"].min() == top:
        return False
    end = 1 if 0 < top <= 1 else SHORT_SCALE
    if top <= end and beyond.median() > end and beyond.max() > 2 * top:
        return True
    # How likely it is, if the scale is the same, that all who go beyond our top are among them.
    count = int((beyond > top).sum())
    chance = np.exp(np.log1p(-len(ours) / (len(ours) + len(theirs) - np.arange(count))).sum())
    return bool(subtle and top in USUAL_TOPS and chance < UNLIKELY)
