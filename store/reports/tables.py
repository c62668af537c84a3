"""Laying a table out for a page, so that no column is off the side of the screen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from inductdb.store.formats.writer import cell_text

# Widths are in characters, and `report.css` has the same ones.
SCREENS = {"phone": 36, "tablet": 70, "small": 105, "laptop": 140}
LONG_CELL, LONG_HEADING, PADDING = 26, 14, 2


@dataclass(frozen=True)
class Link:
    """A cell or a heading that leads somewhere."""

    text: str
    url: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Column:
    heading: str | Link
    cells: list[str | Link]
    is_number: bool

    @cached_property
    def style(self) -> str:
        wraps = any(len(str(cell)) > LONG_CELL for cell in self.cells)
        return "number" if self.is_number else "wraps" if wraps else "word"

    @property
    def width(self) -> int:
        cells = max((len(str(cell)) for cell in self.cells), default=0)
        return max(min(cells, LONG_CELL), min(len(str(self.heading)), LONG_HEADING)) + PADDING


@dataclass(frozen=True)
class Part:
    """As many of a table's columns as a laptop has room for."""

    columns: list[Column]
    notes: Column | None = None
    """Where there is no room beside the rows, each note goes under its own."""

    @property
    def screen(self) -> str:
        """The narrowest that it fits. On a narrower one, each row is shown as a card."""
        return next((s for s, room in SCREENS.items() if _width(self.columns) <= room), "laptop")


def in_parts(table: pd.DataFrame, keys: Sequence[object] = ()) -> list[Part]:
    """Each part starts with the `keys`: by default the columns up to `model`, or else the first.

    Empty columns are left out.
    """
    names = list(table.columns)
    keys = keys or names[: names.index("model") + 1 if "model" in names else 1]
    columns = {name: _column(name, values) for name, values in table.items() if values.count()}
    if _width(columns.values()) <= SCREENS["laptop"]:
        return [Part(list(columns.values()))]
    notes = columns.pop("note", None)
    leading = [columns.pop(key) for key in keys if key in columns]
    parts = [Part(leading.copy(), notes)]
    for column in columns.values():
        last = parts[-1].columns
        if last != leading and _width([*last, column]) > SCREENS["laptop"]:
            parts.append(Part(leading.copy()))
        parts[-1].columns.append(column)
    return parts


def _width(columns: Iterable[Column]) -> int:
    return sum(column.width for column in columns)


def _column(name: object, values: pd.Series) -> Column:
    cells = [_cell(value) for value in values.astype(object)]
    is_number = values.dtype.kind in "iuf"
    if is_number and not (values % 1).any():
        cells = [str(cell).removesuffix(".000") for cell in cells]
    elif is_number and values.abs().max() >= 1000:
        cells = [cell_text(value) if pd.isna(value) else f"{value:,.2f}" for value in values]
    return Column(name if isinstance(name, Link) else str(name), cells, is_number)


def _cell(value: object) -> str | Link:
    if isinstance(value, Link):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float) and abs(value) < 1000:
        return f"{value:.0e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"
    return cell_text(value)
