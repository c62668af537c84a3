"""Reading the factors that the user names, and noticing one that they should have named."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from inductdb.store import limits
from inductdb.store.entities.sets import MARK_COLUMN
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.numbers import UNANSWERED
from inductdb.store.formats.table import header_key
from inductdb.store.importers.answers.files import ResponseFile
from inductdb.store.importers.answers.layout import PARTICIPANTS
from inductdb.store.importers.answers.values import NOTHING, code
from inductdb.store.language.names import fold, several, tidy

PERSONAL = re.compile(
    "|".join(map(header_key, PARTICIPANTS))
    + r"|ip(address)?|.*email.*|recipient.*|(first|last|full|sur)?name|.*(latitude|longitude)"
    + r"|.*(session|assignment)id|(tele)?phone(number)?"
    + r"|prolific|m(turk)?id|external(data)?reference"
)
ADDRESS = r"\S+@\S+\.\w+|(\d{1,3}\.){3}\d{1,3}"
PLATFORM_ID = r"[0-9a-f]{24}|A(?=.*\d)[0-9A-Z]{11,20}|R_\w{15}"
"""Prolific's, MTurk's and Qualtrics'."""
ARM = re.compile(
    r"(arm|study|experiment|exp|cohort|sample|site|lab|batch|file)(id|name|number|no)?"
)
"""Factors whose levels are run with different people."""
OCCASION = re.compile(
    r".*(session|block|phase|wave|visit|round|repeat|repetition|thisrepn)(id|name|number|no|index)?"
    r"|rep|run|day|part|time(point)?|date|optionorder"
)
"""Factors that one person goes through."""
EVENT = re.compile(
    r"(zone|response|trial|event|component|object)(type|name)|screen(name|number)?|tag"
)
"""Columns in which Gorilla and jsPsych say what kind of row it is."""
UNIQUE_ID = re.compile(r"\d{6,}|(?=.*\d.*[a-z]).{12,}|.+@.+", re.IGNORECASE)
"""An id that a platform has made, which no other person has in any arm."""
FEW_LEVELS = 20
OPTION_ORDER = "option_order"


def parse_factors(typed: str | Sequence[str] | Mapping[str, object]) -> dict[str, str | None]:
    """From `COLUMN` or `NAME=VALUE` to the name, with its one level or None."""
    if isinstance(typed, Mapping):
        typed = [name if level is None else f"{name}={level}" for name, level in typed.items()]
    factors: dict[str, str | None] = {}
    for text in several(typed):
        name, sign, level = map(tidy, text.partition("="))
        if not header_key(name) or (sign and not level) or len(text) > limits.NAME_LENGTH:
            raise InputError(f"Write --factor as COLUMN or NAME=VALUE, not {text[:50]!r}.")
        if header_key(name) in map(header_key, factors):
            raise InputError(
                f"--factor names {name} twice. Import each level's files by themselves."
            )
        if PERSONAL.fullmatch(header_key(name)):
            raise InputError(f"{name} would identify a person, so it cannot be a factor.")
        factors[name] = level or None
    if len(factors) > limits.FACTORS:
        raise InputError(f"An import can have at most {limits.FACTORS} factors.")
    return factors


def read_levels(file: ResponseFile, answers: pd.DataFrame) -> pd.DataFrame:
    """A row for each answer and a column for each factor, which is empty for no level."""
    table, levels = file.table, pd.DataFrame(index=answers.index)
    named = file.layout.factors
    if None not in (table.find(MARK_COLUMN), table.find(OPTION_ORDER)):  # Our own page records it.
        named = {n: v for n, v in named.items() if header_key(n) != "optionorder"}
        named[OPTION_ORDER] = None
    for name, constant in named.items():
        if not constant and name.lower() == "file" and table.find(name) is None:
            if "file" not in table.provenance or answers["typed"].nunique() < 2:
                raise InputError(
                    f"--factor file needs files of several people, as the name of {table.source} "
                    "could identify one. Use --factor NAME=VALUE."
                )
            constant = Path(table.source).stem
        if constant:
            levels[name] = constant
            continue
        column = table.require(name, fix=f"Check --factor, or give a level: --factor {name}=VALUE.")
        table.check_length(column, limits.NAME_LENGTH)
        cells = table.mapped(column, _level)
        personal = _is_personal(cells, answers["typed"].nunique())
        if personal or column == file.layout.participant_column(table):
            raise InputError(f"In {table.source}, {name} identifies people, so it is no factor.")
        levels[name] = cells.array.take(answers["row"].to_numpy())
        file.used.add(column)
    return levels


def _level(cell: str) -> str:
    # "None" is a level that experiments often have.
    missing = cell.lower() in NOTHING - {"none"} or cell == str(UNANSWERED)
    return "" if missing else re.sub(r"^(-?\d+)[.,]0+$", r"\1", tidy(cell))


def _is_personal(cells: pd.Series, people: int) -> bool:
    """A platform gives ids to studies too, but each of those has several people."""
    levels = pd.Series(cells.unique(), dtype="str")
    ids = levels.str.fullmatch(PLATFORM_ID).sum()
    return bool(levels.str.fullmatch(ADDRESS).any() or ids > max(1, people / 2))


def in_stored_spelling(levels: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """`Left` and `left` are one level. It keeps its stored spelling, or else its commonest."""
    names = {header_key(name): name for name in stored}
    levels = levels.rename(columns=lambda name: names.get(header_key(name), name))
    levels = levels.mask(levels == "")
    for name, cells in levels.items():
        typed = list(cells.value_counts().sort_index().sort_values(kind="stable").index)
        known = stored[name].dropna().unique() if name in stored else []
        spelling = {fold(level): level for level in (*typed, *known)}
        if changed := {t: spelling[fold(t)] for t in typed if spelling[fold(t)] != t}:
            levels[name] = cells.replace(changed)
    return levels


def refuse_hidden_factor(
    files: list[ResponseFile], given: pd.DataFrame, levels: pd.DataFrame
) -> None:
    """Raise if a column that is left out shows that one person is several, or a row no answer."""
    if any(file.table.find("repeat") is not None for file in files):  # It says what a repeat is.
        return
    unused = [
        {f.table.keys[c]: c for c in range(len(f.table.keys)) if c not in f.used} for f in files
    ]
    keys = [
        key
        for key in unused[0]
        if all(key in own for own in unused) and not OCCASION.fullmatch(key)
    ]
    if not keys:
        return
    person = given["candidate"]
    keyed = [person, given["stimulus"], given["file"], *(level for _, level in levels.items())]
    answer = given.groupby(keyed, dropna=False, sort=False).ngroup().to_frame("answer")
    twice = answer.duplicated(keep=False)
    numbered = ~given["unique id"]
    for key in sorted(keys, key=lambda key: not (ARM.fullmatch(key) or EVENT.fullmatch(key))):
        if not (twice.any() or ARM.fullmatch(key)):
            continue
        parts = (
            file.table.mapped(own[key], code).take(given["row"][given["file"] == n])
            for n, (file, own) in enumerate(zip(files, unused, strict=True))
        )
        level = pd.concat(parts, ignore_index=True)
        if not 1 < level.nunique() <= FEW_LEVELS:
            continue
        name, found = files[0].table.headers[unused[0][key]], listing(map(repr, level.unique()))
        parted = twice & (
            answer.assign(level=level).groupby([*answer])["level"].transform("nunique") > 1
        )
        if EVENT.fullmatch(key) and parted.any():
            raise InputError(
                f"{given['source'][parted.idxmax()]} has several rows for one answer, which differ "
                f"in {name!r}: {found}. Keep the answers with --where '{name}=VALUE'. "
                f"If all are answers, add --factor '{name}' --within '{name}'."
            )
        if ARM.fullmatch(key):
            split = numbered & (level.where(level != "").groupby(person).transform("nunique") > 1)
        else:
            shared = person.groupby(level).nunique().max() > 1
            explained = not answer.assign(level=level).duplicated().any()
            # Despite a stray repeat, an arm shows in that an id's rows change level only once.
            changes = (level != level.groupby(person).shift()).groupby(person).sum()
            in_blocks = changes.max() <= level.nunique() and parted.sum() > 0.75 * twice.sum()
            split = numbered & parted & shared & (explained or in_blocks)
        if split.any():
            first = given.loc[split.idxmax()]
            raise InputError(
                f"In {first['source']}, the id {first['typed']!r} is under more than one {name!r}: "
                f"{found}. If ids start again in each, add --factor '{name}'. If one person did "
                f"several, add --within '{name}' as well."
            )
