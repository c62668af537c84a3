"""Finding the columns of answers, reaction times and trial numbers."""

import re

import numpy as np
import pandas as pd

from inductdb.store.arrays import Floats, Indices
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.answers.layout import VALUES, Layout
from inductdb.store.importers.answers.values import Cells, code, unlisted
from inductdb.store.importers.set_index import SetIndex

PSYCHOPY_VALUE = re.compile(r"(.+)\.(response|rating|keys)", re.IGNORECASE)
GO_ON = {"", "none", "space", "return", "enter", "num enter"}
"""Keys that start a trial."""
TIMES = "rt|rtms|reactiontime(ms)?|responsetime(ms)?"
TRIALS = "trial(index|number|num|no|nr|order)?|order"
QUESTION_TIME = re.compile(r"(.+?)[_ .](?:(rt)|(?:[a-z]+_)?page submit)", re.IGNORECASE)


def value_columns(table: Table, layout: Layout) -> list[int]:
    """The column of a long table's answers, or several if no row has an answer in two."""
    fix = "Name the column of answers with --value."
    if layout.value:
        return [table.require(layout.value, fix=fix)]
    named = answer_like(table) or [table.require(*VALUES, fix=fix)]
    filled: list[int] = []
    for column in named:
        # PsychoPy has a column for each component, and may write it again for the loop.
        copy = any(table.columns[column].equals(table.columns[other]) for other in filled)
        only_starts = len(named) > 1 and set(_codes(table, column)) <= GO_ON
        if not (copy or only_starts or table.is_missing(column).all()):
            filled.append(column)
    if _overlap(table, filled):
        headers = listing(table.headers[column] for column in filled)
        raise InputError(f"In {table.source} the answers could be any of {headers}. {fix}")
    return filled or named[:1]


def answer_like(table: Table) -> list[int]:
    names = set(map(header_key, VALUES))
    headers = enumerate(table.headers)
    return [
        c for c, header in headers if table.keys[c] in names or PSYCHOPY_VALUE.fullmatch(header)
    ]


def _codes(table: Table, column: int) -> list[str]:
    return [code(unlisted(cell)) for cell in table.text(column).unique()]


def _overlap(table: Table, columns: list[int]) -> bool:
    return bool(np.any(sum(~table.is_missing(column) for column in columns) > 1))


def refuse_two_questions(cells: Cells, positions: Indices, layout: Layout) -> None:
    """Raise if one person answered a stimulus in two columns, such as a practice one."""
    table = cells.table
    if len(np.unique(cells.columns)) > 1:
        people = table.text(layout.participant_column(table)).to_numpy()[cells.rows]
        if pd.Series(cells.columns).groupby([people, positions]).nunique().max() > 1:
            headers = listing(table.headers[column] for column in np.unique(cells.columns))
            raise InputError(
                f"In {table.source}, one stimulus has answers in several of {headers}. Name the "
                "column with --value, or leave rows out with --where."
            )


def question_columns(table: Table, index: SetIndex) -> dict[int, int]:
    """The columns that are named for a stimulus, with its position.

    A survey may ask one question in each of its branches, if nobody answers it twice.
    """
    found = pd.Series(index.questions(table.headers))
    found = found[found >= 0]
    for _, twice in found[found.duplicated(keep=False)].groupby(found):
        if _overlap(table, list(twice.index)):
            raise InputError(
                f"In {table.source}, several columns answer one stimulus: "
                f"{listing(table.headers[column] for column in twice.index)}. "
                "Keep one for each, or use a row for each response."
            )
    return dict(found.items())


def time_columns(table: Table, values: list[int]) -> dict[int, tuple[int, float]]:
    """For each column of a long table's answers, that of its times and their milliseconds."""
    found = {}
    for column in values:
        component = PSYCHOPY_VALUE.fullmatch(table.headers[column])
        if component and (own := table.matching(re.escape(header_key(f"{component[1]} rt")))):
            found[column] = own[0], 1000.0
        elif shared := table.matching(TIMES):
            found[column] = shared[0], 1.0
    return found


def question_times(
    table: Table, questions: dict[int, int], index: SetIndex
) -> dict[int, tuple[int, float]]:
    """The same for a wide table, from `ID_rt`, or the seconds in Qualtrics' `ID_Page Submit`."""
    timers = {}
    for column, header in enumerate(table.headers):
        if column not in questions and (match := QUESTION_TIME.fullmatch(header)):
            timers[index.questions([match[1]])[0]] = column, 1.0 if match[2] else 1000.0
    return {
        column: timers[position] for column, position in questions.items() if position in timers
    }


def trial_column(table: Table, taken: set[int]) -> int | None:
    """PsychoPy counts in each loop, and the innermost has the most numbers."""
    loops = sorted(table.matching(".*thisn"), key=lambda column: -table.text(column).nunique())
    for column in (*table.matching(TRIALS), *loops):
        numbers = None if column in taken else measures(table, column)
        if numbers is not None and not ((numbers % 1 > 0) | (numbers < 0) | (numbers > 1e9)).any():
            return column
    return None


def measures(table: Table, column: int) -> Floats | None:
    """A column's numbers. Nobody asked for it, so one that has none to give is only left out."""
    if table.text(column).str.startswith("[").any():
        table = table.with_cells(column, table.mapped(column, unlisted))
    if table.text(column).str.contains(r"^[a-zA-Z]").any():
        words = table.mapped(column, lambda cell: "" if cell.replace(" ", "").isalpha() else cell)
        table = table.with_cells(column, words)  # Such as "timeout".
    try:
        numbers = table.numbers(column)
    except InputError:
        return None
    return None if np.isnan(numbers).all() else numbers
