"""Cells as ratings or choices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from inductdb.store.arrays import Floats, Indices, Mask
from inductdb.store.entities.cells import Scale
from inductdb.store.formats.numbers import (
    MISSING,
    SHORT_SCALE,
    UNANSWERED,
    BadNumber,
    parse_numbers,
)
from inductdb.store.formats.table import Table
from inductdb.store.importers.answers.jspsych import counts_from_zero, is_jspsych
from inductdb.store.importers.answers.layout import Layout
from inductdb.store.importers.answers.qualtrics import is_qualtrics
from inductdb.store.language.arguments import as_text
from inductdb.store.language.names import fold

NUMBER = r"([+\u2212-]?\d+(?:[.,]\d+)?)"
WORDS = r"[^\W\d]\D*"
LABELLED = re.compile(
    rf"{NUMBER}(?:\s+|\s*[(=:.)\u2013\u2014-]\s*){WORDS}"
    rf"|{WORDS}?(?:[(=:\n]|\s[\u2013-]\s)\s*{NUMBER}\)?"
)
"""As in `5 (very likely)`, `1 - Not at all` and `Very likely (7)`."""
NO_OPINION = r"(?i)n.?t know|n/a|not applicable|no (?:opinion|answer)|prefer not|can.?t say|skip"
OPTIONS = {"1": 1, "2": 2, "3": 3, "a": 1, "b": 2, "c": 3}
BUTTONS = {"0": 1, "1": 2, "2": 3}
NOTHING = set(MISSING.to_pylist())


def code(cell: str) -> str:
    """A cell that stands for something, such as `B` or `2.0`, as `b` or `2`."""
    return re.sub(r"[.,]0+$", "", fold(cell))


def unlisted(cell: str) -> str:
    """PsychoPy writes a key or a time as `['f']` if it was told to store all."""
    match = re.fullmatch(r"\[(?:'([^']*)'|([^,']*))\]", cell)
    return match[1] or match[2] or "" if match else cell


@dataclass(frozen=True)
class Cells:
    """Some columns of a table, one after another, as if they were one."""

    table: Table
    rows: Indices
    columns: Indices
    text: pd.Series
    """It is categorical, so that each distinct cell is looked at once."""

    @classmethod
    def of(cls, table: Table, columns: Sequence[int]) -> Cells:
        text = pd.concat([table.text(column) for column in columns], ignore_index=True)
        places, rows = np.divmod(np.arange(len(text)), max(1, len(table)))
        return cls(table, rows, np.array(columns)[places], text.astype("category"))

    def where(self, keep: Mask) -> Cells:
        text = self.text[keep].cat.remove_unused_categories().reset_index(drop=True)
        return self if keep.all() else Cells(self.table, self.rows[keep], self.columns[keep], text)

    @property
    def distinct(self) -> pd.Series:
        return pd.Series(self.text.cat.categories, dtype="str")

    def spread(self, of_distinct: ArrayLike) -> NDArray[Any]:
        return np.asarray(np.take(np.asarray(of_distinct), np.asarray(self.text.cat.codes)))

    def refuse(self, bad: Mask, problem: str) -> None:
        if bad.any():
            place = int(bad.argmax())
            problem = problem.replace("{}", repr(self.text.iloc[place]))
            self.table.fail(self.rows[place], self.columns[place], problem)


def answered(cells: Cells, layout: Layout) -> Cells:
    """Without the cells that are empty, or hold a code for no answer."""
    nothing = NOTHING | set(map(code, layout.missing))
    return cells.where(cells.spread([code(unlisted(c)) not in nothing for c in cells.distinct]) > 0)


def choices(cells: Cells, offered: Indices, layout: Layout) -> Floats:
    """The option that each cell names, from 1."""
    codes = cells.distinct.map(lambda cell: code(unlisted(cell)))
    if layout.options:
        chosen = cells.spread(codes.map({code(c): n for n, c in enumerate(layout.options, 1)}))
    else:
        either = (cells.spread(codes.map(known)) for known in (BUTTONS, OPTIONS))
        chosen = np.where(_from_zero(cells), *either)
    problem = (
        "{} is not an option of this choice. List the options' codes in order with --options, "
        "or the ends of a graded scale with --graded"
    )
    chosen = chosen.astype(float)
    cells.refuse(~(chosen <= offered) & ~cells.spread(codes == str(UNANSWERED)), problem)
    return np.asarray(chosen)


def _from_zero(cells: Cells) -> Mask:
    """The cells that hold the place of a button, of which jsPsych calls the first 0."""
    found = np.zeros(len(cells.rows), bool)
    if is_jspsych(cells.table) or "buttonpressed" in cells.table.keys:
        for column in np.unique(cells.columns).tolist():
            found |= (cells.columns == column) & counts_from_zero(cells.table, column)[cells.rows]
    return found


def label_scale(cells: Cells, layout: Layout) -> Scale | None:
    """The scale that `--options` makes, if ratings are given in its words."""
    words = {code(label) for label in layout.options or () if not re.fullmatch(NUMBER, label)}
    if not layout.options or not cells.distinct.map(code).isin(words).any():
        return None
    return layout.scale or (1, len(layout.options))


def labelled_ratings(cells: Cells, labels: Sequence[str], scale: Scale) -> Floats:
    points = dict(zip(map(code, labels), np.linspace(*scale, len(labels)), strict=True))
    codes = cells.distinct.map(code)
    values = cells.spread(codes.map(points)).astype(float)
    unknown = np.isnan(values) & ~cells.spread(codes == str(UNANSWERED))
    cells.refuse(unknown, "{} is not among --options. Add it there, or to --missing")
    return values


def ratings(cells: Cells, low: Floats, high: Floats, layout: Layout) -> Floats:
    """Numbers, with NaN for no answer. `low` and `high` are NaN where no scale is stated."""
    values = _numbers(cells)
    values[np.isin(values, pd.to_numeric(pd.Series(layout.missing), errors="coerce"))] = np.nan
    unanswered, buttons = values == UNANSWERED, _from_zero(cells) & ~np.isnan(low)
    values[buttons] += low[buttons]
    outside = (values < low) | (values > high)
    values[outside & unanswered] = np.nan
    if (wrong := outside & ~np.isnan(values)).any():
        ends = f"from {low[wrong][0]:g} to {high[wrong][0]:g}"
        ends += ", whose first button jsPsych saves as 0" if buttons[wrong][0] else ""
        cells.refuse(wrong, f"{{}} is outside the scale {ends}. If it is no answer, use --missing")
    return values


def _numbers(cells: Cells) -> Floats:
    table, texts = cells.table, cells.distinct.map(unlisted).astype("str")
    cells.refuse(
        cells.spread(texts.str.contains(NO_OPINION)), "{} is no rating. Add it to --missing"
    )
    texts = texts.map(lambda cell: m[1] or m[2] if (m := LABELLED.fullmatch(cell)) else cell)
    texts = texts.astype("str")
    problem = "{} could be two ticks, and a rating is one. If it has decimals, write a point"
    cells.refuse(cells.spread(_ticks(texts, cells)), problem)
    try:
        numbers = parse_numbers(as_text(texts), commas_expected=table.delimiter == ";")
    except BadNumber as error:
        problem = str(error)
        if texts[error.place].startswith("{"):
            problem = "{} holds several answers. Name the question with --value"
        elif re.search(r"[^\W\d]", texts[error.place]):
            problem = (
                "{} is not a number. List the labels in order with --options, or use --missing"
            )
        cells.refuse(cells.spread(texts.index == error.place), problem)
        raise
    return cells.spread(numbers)


def _ticks(texts: pd.Series, cells: Cells) -> Mask:
    """Cells such as `1,3`, unless something shows that the comma marks decimals."""
    pairs = texts.str.extract(r"^(\d+),([1-9]\d?)$").astype(float)
    rising = (pairs[0] < pairs[1]) & (pairs[1] <= SHORT_SCALE)
    is_survey = is_qualtrics(cells.table) or len(np.unique(cells.columns)) > 1
    decimals = (
        (rising != texts.str.contains(",")).any()
        or (cells.table.delimiter == ";" and not is_qualtrics(cells.table))
        or (not is_survey and (pairs[1].dropna() == 5).all())
    )
    return np.asarray(rising & (not decimals))
