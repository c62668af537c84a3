"""The layouts of response files: a row for each response, or a row for each participant."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from inductdb.store.errors import InputError, listing
from inductdb.store.formats.numbers import MISSING
from inductdb.store.formats.table import Table
from inductdb.store.importers.matrices import TOTALS
from inductdb.store.importers.set_index import SetIndex
from inductdb.store.language.names import fold

PARTICIPANTS = (
    *("participant", "participant id", "subject id", "subject", "response id"),
    *("prolific pid", "worker id", "pid"),
)
STIMULI = ("id", "stimulus id", "stimulus")
VALUES = ("value", "response", "rating", "choice")
PSYCHOPY_VALUE = re.compile(r".+\.(response|rating|keys)", re.IGNORECASE)
QUALTRICS_TESTS = ("survey preview", "survey test", "spam", "imported spam")
QUALTRICS_TEST_CODES = ("1", "2", "8", "9", "12")
EXPERIMENT_COLUMNS = {"participant", "id", "value", "rt"}
"""What the page of `export experiment` saves."""
YES, NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")


@dataclass(frozen=True)
class Layout:
    """What the user says about a file. See `import_responses`."""

    participant: str | None = None
    stimulus: str | None = None
    value: str | None = None
    exclude: str | None = None
    options: Sequence[str] | None = None
    graded: tuple[float, float] | None = None

    def participant_column(self, table: Table) -> int:
        names = [self.participant] if self.participant else PARTICIPANTS
        return table.require(*names, fix="Name the column of participants with --participant.")

    def stimulus_column(self, table: Table) -> int | None:
        if self.stimulus:
            return table.require(self.stimulus, fix="Check --stimulus.")
        return table.find(*STIMULI)


def data_rows(table: Table, layout: Layout, left_out: Counter[str]) -> Table:
    """A file without its totals, and without what Qualtrics adds.

    That is the questions' wording and import ids under the header, and previews.
    """
    if (column := table.find("response id")) is not None:
        ids = table.mapped(column, fold)
        table = table.where((ids != "response id") & ~ids.str.contains('"importid"'))
        status = table.mapped(table.find("status"), fold)
        channel = table.mapped(table.find("distribution channel"), fold)
        test = status.isin(QUALTRICS_TESTS + QUALTRICS_TEST_CODES)
        test |= channel.isin(["preview", "test"])
        left_out["preview, test or spam rows"] += int(test.sum())
        table = table.where(~test)
    totals = table.mapped(layout.participant_column(table), fold).isin(TOTALS)
    left_out["rows of totals"] += int(totals.sum())
    return table.where(~totals)


@dataclass
class ResponseFile:
    """Reads `participant, position, value, option, excluded` from a table, and nothing else."""

    table: Table
    index: SetIndex
    layout: Layout
    left_out: Counter[str] = field(default_factory=Counter)

    def read(self) -> pd.DataFrame:
        column = self.layout.stimulus_column(self.table)
        long = self.layout.stimulus or None not in (column, self.table.find(*VALUES))
        questions = {} if long else self._questions()
        if column is not None and not questions:
            return self._long(column)
        if not questions:
            raise InputError(
                f"{self.table.source} has no column 'id', and no column that is named for an id of "
                f"{self.index.entry.name} ({listing(self.index.ids[:4])}). Its columns are: "
                f"{listing(self.table.headers, 12)}. Name the column of ids with --stimulus."
            )
        people = self._people()
        answers = (self._answers(c, np.full(len(people), p), people) for c, p in questions.items())
        return pd.concat(answers)

    def _questions(self) -> dict[int, int]:
        """The columns that are named for a stimulus, with its position."""
        headers = pd.Series(self.table.headers)
        found = self.index.questions(self.table.headers)
        twice = pd.Series(found).duplicated(keep=False) & (found >= 0)
        if twice.any():
            raise InputError(
                f"In {self.table.source}, several columns answer one stimulus: "
                f"{listing(headers[twice])}. Keep one for each, or use a row for each response."
            )
        return {column: int(position) for column, position in enumerate(found) if position >= 0}

    def _long(self, stimulus: int) -> pd.DataFrame:
        blank = self.table.text(stimulus) == ""
        self.left_out["rows without a stimulus"] += int(blank.sum())
        self.table = self.table.where(~blank)
        positions = self.index.positions(self.table.text(stimulus))
        problem = (
            f"the set {self.index.entry.pinned_name} has no id {{}}. Correct it, or remove the row"
        )
        self.table.refuse(positions < 0, stimulus, problem)
        return self._answers(self._value_column(), positions, self._people())

    def _value_column(self) -> int:
        table, fix = self.table, "Name the column of answers with --value."
        if self.layout.value:
            return table.require(self.layout.value, fix=fix)
        # PsychoPy has a column for each component. Only one may be filled on the stimulus rows.
        named = [
            column
            for column, header in enumerate(table.headers)
            if table.keys[column] in VALUES or PSYCHOPY_VALUE.fullmatch(header)
        ]
        filled = [column for column in named if (table.text(column) != "").any()]
        if len(filled) > 1:
            headers = listing(table.headers[column] for column in filled)
            raise InputError(f"In {table.source} the answers could be any of {headers}. {fix}")
        return (filled or named or [table.require(*VALUES, fix=fix)])[0]

    def _people(self) -> pd.DataFrame:
        table, layout = self.table, self.layout
        column = layout.participant_column(table)
        people = pd.DataFrame({"participant": table.text(column)})
        table.refuse(people["participant"] == "", column, "the participant is missing")
        flag = (
            table.require(layout.exclude) if layout.exclude else table.find("excluded", "exclude")
        )
        flags = table.mapped(flag, _code)
        blank = flags.isin(MISSING.to_pylist())  # That lifts no exclusion: it takes a "false".
        table.refuse(~flags.isin(YES + NO) & ~blank, flag or 0, "{} is neither true nor false")
        # In an experiment's own file, a false only says that the attention checks were passed.
        passed = flags.isin(NO) & (not layout.exclude and set(table.keys) >= EXPERIMENT_COLUMNS)
        excluded = flags.isin(YES).astype("boolean").mask(blank | passed)
        return people.assign(excluded=excluded, passed=passed)

    def _answers(self, column: int, positions: np.ndarray, people: pd.DataFrame) -> pd.DataFrame:
        table, offered = self.table, self.index.options[positions]
        values, options = np.full(len(table), np.nan), np.zeros(len(table), np.int16)
        numeric = (offered == 0) | ((offered == 2) & (self.layout.graded is not None))
        if numeric.any():
            values[numeric] = table.where(numeric).numbers(column)
        if self.layout.graded and (graded := offered == 2).any():
            low, high = self.layout.graded
            outside = graded & ((values < low) | (values > high))
            table.refuse(outside, column, f"{{}} is outside the scale from {low:g} to {high:g}")
            middle = (low + high) / 2
            options[graded] = np.select([values < middle, values > middle], [1, 2])[graded]
        if not numeric.all():
            values[~numeric] = self._chosen(table.where(~numeric), column, offered[~numeric])
            options[~numeric] = np.nan_to_num(values[~numeric])
        self.left_out["empty answers"] += int(np.isnan(values).sum())
        return people.assign(position=positions, value=values, option=options).dropna(
            subset="value"
        )

    def _chosen(self, table: Table, column: int, offered: np.ndarray) -> pd.Series:
        cells = table.mapped(column, _code)
        codes = {"1": 1, "2": 2, "3": 3, "a": 1, "b": 2, "c": 3}
        buttons = table.text(table.find("trial type")).str.contains("button-response").any()
        if self.layout.options:
            codes = {fold(code): n for n, code in enumerate(self.layout.options, 1)}
        elif buttons and table.keys[column] == "response":  # jsPsych counts buttons from 0.
            codes = {"0": 1, "1": 2, "2": 3}
        chosen = cells.map(codes).astype(float)
        wrong = (chosen > offered) | (chosen.isna() & ~cells.isin(MISSING.to_pylist()))
        problem = (
            "{} is not an option of this choice. List the options' codes in order with --options, "
            "or the ends of a graded scale with --graded"
        )
        table.refuse(wrong, column, problem)
        return chosen


def _code(cell: str) -> str:
    """A cell that stands for something, such as `B` or `2.0`, as `b` or `2`."""
    return re.sub(r"[.,]0+$", "", fold(cell))
