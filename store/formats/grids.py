"""Each file format as a grid of text, before anyone has looked for the header."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import header_key

TOP_ROWS = 50
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class Grid(NamedTuple):
    """Columns of cells. Where `headers` is None, the header is somewhere among the cells."""

    columns: list[pa.Array]
    headers: list[str] | None = None
    delimiter: str = ""


def read_grid(path: Path, data: bytes, anchors: re.Pattern[str], sheet: str | None) -> Grid:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return _workbook(path.name, data, anchors, sheet)
    if suffix in (".parquet", ".pq"):
        return from_frame(pd.read_parquet(io.BytesIO(data)))
    text = decode(data)
    if "\0" in text:
        raise ValueError(
            "it is not text. Save it as CSV, or name it .xlsx or .parquet if it is one"
        )
    if suffix in (".jsonl", ".ndjson"):
        return _records(_logged(text))
    if suffix == ".json":
        return _records(json.loads(text))
    return _delimited(text, anchors)


def decode(data: bytes) -> str:
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def has_anchor(row: Iterable[str], anchors: re.Pattern[str]) -> bool:
    """Whether a row holds a header that the importer is looking for, and is more than a title."""
    filled = [cell for cell in row if cell.strip()]
    return len(filled) > 1 and any(anchors.fullmatch(header_key(cell)) for cell in filled)


def from_frame(frame: pd.DataFrame) -> Grid:
    if not pd.api.types.is_integer_dtype(frame.index) or frame.index.name:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    columns = [
        _cells(series)
        if series.dtype == object
        else pa.chunked_array([pa.array(series)]).combine_chunks().cast(pa.string()).fill_null("")
        for _, series in frame.items()
    ]
    return Grid(columns, [str(header) for header in frame.columns])


def _delimited(text: str, anchors: re.Pattern[str]) -> Grid:
    data = text.encode()

    def top(delimiter: str) -> list[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        try:
            return list(islice(csv.reader(lines, delimiter=delimiter), TOP_ROWS))
        except csv.Error:  # Under the wrong delimiter, a long line is one oversized cell.
            return [[]]

    def fit(delimiter: str) -> tuple[bool, int, int]:
        widths = Counter(len(row) for row in tops[delimiter] if len(row) > 1).most_common(1)
        width, rows = widths[0] if widths else (0, 0)
        return any(has_anchor(row, anchors) for row in tops[delimiter]), rows, width

    tops = {delimiter: top(delimiter) for delimiter in ",;\t|"}
    delimiter = max(tops, key=fit)
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=delimiter,
        header=None,
        names=range(max(map(len, tops[delimiter]), default=0) + 3),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    columns = [pa.array(cells, pa.string()) for _, cells in frame.items()]
    return Grid(columns, delimiter=delimiter)


def _workbook(name: str, data: bytes, anchors: re.Pattern[str], sheet: str | None) -> Grid:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f"{name} has no sheet {sheet!r}. It has: {listing(book.sheet_names)}.")
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = {
        title: rows
        for title in ([sheet] if sheet else visible)
        if (
            rows := book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        )
    }
    likely = [
        title
        for title, rows in sheets.items()
        if any(has_anchor(map(_cell, row), anchors) for row in rows[:TOP_ROWS])
    ]
    candidates = likely or [title for title, rows in sheets.items() if len(rows[0]) > 1]
    if len(candidates) > 1:
        raise InputError(
            f"{name} has several sheets: {listing(candidates)}. Pick one with --sheet."
        )
    rows = sheets[candidates[0]] if candidates else next(iter(sheets.values()), [])
    return Grid([_cells(column) for column in zip_longest(*rows)])


def _logged(text: str) -> list[Any]:
    """A line is a row, or all the rows of one upload. An upload that was sent twice counts once."""
    rows, uploads = [], set()
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not isinstance(content := json.loads(line), list):
            rows.append(content)
        elif line not in uploads:
            uploads.add(line)
            rows += content
    return rows


def _records(content: Any) -> Grid:
    if isinstance(content, dict):  # Either wrapped records, as {"trials": [...]}, or columns.
        lists = [v for v in content.values() if isinstance(v, list) and v and type(v[0]) is dict]
        content = lists[0] if len(lists) == 1 else pd.DataFrame(content).to_dict("records")
    if not isinstance(content, list) or not all(isinstance(record, dict) for record in content):
        raise ValueError("it is not a list of JSON objects, one a row")
    return from_frame(pd.DataFrame(content, dtype=object))


def _cells(values: Sequence[Any] | pd.Series) -> pa.Array:
    return pa.array([_cell(value) for value in values], pa.string())


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\0", "")
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    if pd.api.types.is_list_like(value):
        return "; ".join(map(_cell, value))
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
