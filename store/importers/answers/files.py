"""The layouts of response files: a row for each response, or a row for each participant."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from inductdb.store.arrays import Floats, Indices
from inductdb.store.entities.responses import NO_TRIAL
from inductdb.store.entities.sets import MARK_COLUMN
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.numbers import UNANSWERED
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.answers import columns, values
from inductdb.store.importers.answers.jspsych import is_jspsych
from inductdb.store.importers.answers.layout import PARTICIPANTS, VALUES, Layout
from inductdb.store.importers.answers.values import Cells, code
from inductdb.store.importers.set_index import SetIndex

EXPERIMENT_COLUMNS = {"participant", "id", "value", "rt"}
"""What the page of `export experiment` saves."""
YES, NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")
NO_ID = r"(?i)undefined|\{\{.*\}\}|\$\{.*\}"
"""What a page saves when the address had no id, or a platform did not fill it in."""


@dataclass
class ResponseFile:
    """Reads a table's answers, and keeps track of the columns that it `used`."""

    table: Table
    index: SetIndex
    layout: Layout
    left_out: Counter[str] = field(default_factory=Counter)
    used: set[int] = field(default_factory=set)
    wide: bool = False
    notes: list[str] = field(default_factory=list)

    def read(self) -> pd.DataFrame:
        """A row for each answer, with its `row` in `table`, in the order of the file.

        `typed` is the participant's id. If the file has none it is made from their answers, and
        `rest` from their other cells.
        """
        column = self.layout.stimulus_column(self.table)
        long = self.layout.stimulus or None not in (column, self.table.find(*VALUES))
        questions = {} if long else columns.question_columns(self.table, self.index)
        self.wide = bool(questions)
        if questions:
            answers = self._wide(questions)
        elif column is not None:
            answers = self._long(column)
        else:
            raise InputError(
                f"{self.table.source} has no column 'id', and no column that is named for an id of "
                f"{self.index.entry.name} ({listing(self.index.ids[:4])}). Its columns are: "
                f"{listing(self.table.headers, 12)}. Name the column of ids with --stimulus, or "
                "if each stimulus has a column, make that id its header."
            )
        marks = self._marks().take(answers["row"]).reset_index(drop=True)
        return pd.concat([answers, marks, self._people(answers)], axis="columns")

    def _wide(self, questions: dict[int, int]) -> pd.DataFrame:
        cells = values.answered(Cells.of(self.table, list(questions)), self.layout)
        times = columns.question_times(self.table, questions, self.index)
        answers = self._answers(
            cells, pd.Series(questions).reindex(cells.columns).to_numpy(), times
        )
        self.used |= set(questions)
        self.left_out["empty answers"] += len(self.table) * len({*questions.values()}) - len(
            answers
        )
        return answers.assign(trial=NO_TRIAL)

    def _long(self, stimulus: int) -> pd.DataFrame:
        positions = self.index.positions(self.table.text(stimulus))
        blank = (positions < 0) & self.table.is_missing(stimulus)
        self.left_out["rows without a stimulus"] += int(blank.sum())
        self.table = table = self.table.where(~blank)
        problem = (
            f"the set {self.index.entry.pinned_name} has no id {{}}. "
            "Correct it, or leave such rows out with --where"
        )
        table.refuse(positions[~blank] < 0, stimulus, problem)
        answer_columns = columns.value_columns(table, self.layout)
        cells = values.answered(Cells.of(table, answer_columns), self.layout)
        columns.refuse_two_questions(cells, positions[~blank][cells.rows], self.layout)
        times = columns.time_columns(table, answer_columns)
        answers = self._answers(cells, positions[~blank][cells.rows], times)
        self.used |= {stimulus, *answer_columns}
        self.left_out["empty answers"] += len(table) - len(answers)
        trial = columns.trial_column(table, self.used)
        if trial is None or (numbers := columns.measures(table, trial)) is None:
            return answers.assign(trial=NO_TRIAL)
        self.used.add(trial)
        return answers.assign(
            trial=np.nan_to_num(numbers, nan=NO_TRIAL).astype(int)[answers["row"]]
        )

    def _answers(
        self, cells: Cells, positions: Indices, times: dict[int, tuple[int, float]]
    ) -> pd.DataFrame:
        offered, layout = self.index.options[positions], self.layout
        value, option, rt = (
            np.full(len(offered), np.nan),
            np.zeros(len(offered)),
            self._times(cells, times),
        )
        rated, ends = offered == 0, np.full((2, len(offered)), np.nan)
        if rated.any():
            value[rated], ends[:, rated] = self._ratings(cells.where(rated))
        if (two := offered == 2).any():
            ends[:, two] = self._graded_scales(cells.where(two))
        if (graded := two & ~np.isnan(ends[0])).any():
            value[graded] = values.ratings(
                cells.where(graded), ends[0, graded], ends[1, graded], layout
            )
            middle = ends.mean(axis=0)
            option[graded] = np.select([value < middle, value > middle], [1, 2])[graded]
        if (chosen := ~rated & ~graded).any():
            value[chosen] = values.choices(cells.where(chosen), offered[chosen], layout)
            option[chosen] = np.nan_to_num(value[chosen])
        answers = pd.DataFrame({"row": cells.rows, "column": cells.columns, "position": positions})
        answers = answers.assign(value=value, option=option, rt=rt)
        answers = answers.assign(rated=rated, low=ends[0], high=ends[1])
        answers = answers.dropna(subset="value").astype({"position": int, "option": np.int16})
        return answers.sort_values("row", kind="stable", ignore_index=True)

    def _ratings(self, cells: Cells) -> tuple[Floats, Floats]:
        """The values, and for each the two ends of its scale."""
        layout, in_words = self.layout, values.label_scale(cells, self.layout)
        ends = np.full((len(cells.rows), 2), in_words or layout.scale or np.nan, float).T
        if in_words and layout.options:
            return values.labelled_ratings(cells, layout.options, in_words), ends
        if not layout.scale:
            ends = self._stated_scales(cells)
        return values.ratings(cells, ends[0], ends[1], layout), ends

    def _graded_scales(self, cells: Cells) -> Floats:
        """In another's file, a scale beside a choice may be only that of its ratings."""
        if not self.layout.graded and {"option", header_key(MARK_COLUMN)} & {*self.table.keys}:
            return self._stated_scales(cells)
        return np.full((len(cells.rows), 2), self.layout.graded or np.nan, float).T

    def _stated_scales(self, cells: Cells) -> Floats:
        """The two ends for each cell, as `export responses` writes them, or else NaN."""
        stated = self.table.matching("scalelow") + self.table.matching("scalehigh")
        if len(stated) != 2:
            return np.full((2, len(cells.rows)), np.nan)
        both = self.table.block(stated)
        self.table.refuse(both[:, 0] >= both[:, 1], stated[1], "{} is not above scale_low")
        self.used |= set(stated)
        return np.where(np.isnan(both.sum(axis=1)), np.nan, both.T)[:, cells.rows]

    def _times(self, cells: Cells, times: dict[int, tuple[int, float]]) -> Floats:
        rt = np.full(len(cells.rows), np.nan)
        for answers, (column, milliseconds) in times.items():
            if (numbers := columns.measures(self.table, column)) is not None and column != answers:
                own = cells.columns == answers
                rt[own] = np.round(milliseconds * numbers[cells.rows[own]], 6)
                self.used.add(column)
        return np.where(rt >= 0, rt, np.nan)

    def _marks(self) -> pd.DataFrame:
        table, flag = self.table, self.layout.exclusion_column(self.table)
        flags = table.mapped(flag, code)
        blank = table.is_missing(flag)  # That lifts no exclusion: it takes a "false".
        table.refuse(~flags.isin(YES + NO) & ~blank, flag or 0, "{} is neither true nor false")
        # In an experiment's own file, a false only says that the attention checks were passed.
        own_file = not self.layout.exclude and set(table.keys) >= EXPERIMENT_COLUMNS
        passed = flags.isin(NO) & (own_file and table.find("repeat") is None)
        self.used |= set() if flag is None else {flag}
        excluded = flags.isin(YES).astype("boolean").mask(blank | passed)
        return pd.DataFrame({"excluded": excluded, "passed": passed})

    def _people(self, answers: pd.DataFrame) -> pd.DataFrame:
        table, rows = self.table, answers["row"].to_numpy()
        if (column := self.layout.participant_column(table)) is None:
            return self._nameless(answers)
        self.used.add(column)
        if not self.layout.participant and sum(table.find(n) is not None for n in PARTICIPANTS) > 1:
            self.notes.append(f"People are known by {table.headers[column]} (see --participant).")
        ids = table.text(column)
        no_id = table.is_missing(column) | table.mapped(column, _real_id).eq("")
        problem = "the participant is missing. Give the row an id, or leave it out with --where"
        table.refuse(no_id & np.isin(np.arange(len(table)), rows), column, problem)
        return pd.DataFrame({"typed": ids.take(rows).reset_index(drop=True), "rest": ""})

    def _nameless(self, answers: pd.DataFrame) -> pd.DataFrame:
        """A wide table has a person in each row, and an experiment's log is of one person."""
        table = self.table
        is_log = is_jspsych(table) or bool(table.matching("psychopyversion|.*thisn"))
        restarts = answers.duplicated(["position", "trial"]).any() or (
            is_jspsych(table) and not answers["trial"].is_monotonic_increasing
        )
        if not self.wide and (restarts or not is_log):
            table.require("participant", fix="Name the column of participants with --participant.")
        person = answers["row"] if self.wide else 0 * answers["row"]
        kept = answers[answers["value"] != UNANSWERED]
        said = pd.Series("", answers.index)
        for column, own in kept.groupby("column"):  # As typed, so that no option changes it.
            texts = table.mapped(column, code).take(own["row"]).to_numpy()
            said[own.index] = self.index.ids[own["position"]] + " " + texts
        typed = said.groupby(person).agg(_digest)
        if self.wide:
            others = [table.mapped(c, code) for c in range(len(table.keys)) if c not in self.used]
            rows = pd.concat([table.text(None), *others], axis="columns").to_numpy()
            rest = pd.Series(map(_digest, rows[typed.index]), typed.index, "str")
        else:
            rest = answers["rt"].dropna().round().astype("str").pipe(_digest)
            rest = pd.Series(rest, typed.index, "str")
        rest += " " + rest.groupby([typed, rest]).cumcount().astype("str")
        return pd.DataFrame({"typed": person.map(typed), "rest": person.map(rest)}, dtype="str")


def _real_id(cell: str) -> str:
    return "" if re.fullmatch(NO_ID, cell) else cell


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(repr(sorted(filter(None, texts))).encode()).hexdigest()
