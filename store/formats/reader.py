"""From a file as people save it, or a DataFrame, to a table with a header and only data rows."""

import hashlib
import re
from dataclasses import replace
from functools import reduce
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from inductdb.store import limits
from inductdb.store.errors import InputError
from inductdb.store.formats.grids import TOP_ROWS, Grid, from_frame, has_anchor, read_grid
from inductdb.store.formats.table import Table
from inductdb.store.language.names import tidy

type Source = str | PathLike[str] | pd.DataFrame
UNNAMED = re.compile(r"(unnamed: \d+|\.\.\.\d+)?", re.IGNORECASE)


def read_table(source: Source, anchors: str, sheet: str | None = None) -> Table:
    """Read any supported file. `anchors` is a pattern for the headers that the caller expects.

    A DataFrame's `attrs` are stored as its provenance.
    """
    pattern = re.compile(anchors)
    if isinstance(source, pd.DataFrame):
        grid, provenance = from_frame(source), dict(source.attrs)
        name = f"The table made from {provenance['file']}" if "file" in provenance else "The table"
        return replace(_table(name, grid, pattern), provenance=provenance)
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise too_large(path.name)
        data = path.read_bytes()
        grid = read_grid(path, data, pattern, sheet) if data.strip() else Grid([])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, CalamineError, pa.ArrowException) as error:
        problem = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        problem = problem.replace("EOF inside string", "a quotation mark is never closed,")
        raise InputError(f"Cannot read {path.name}: {problem}.") from None
    provenance = {"file": path.name, "sha256": hashlib.sha256(data).hexdigest()}
    return replace(_table(path.name, grid, pattern), provenance=provenance)


def too_large(name: str) -> InputError:
    limit = f"{limits.FILE_BYTES:,} bytes"
    return InputError(f"Cannot read {name}: it is over the limit of {limit}. Split it.")


def _table(source: str, grid: Grid, anchors: re.Pattern[str]) -> Table:
    columns = [_clean(column) for column in grid.columns]
    if not any(pc.any(pc.not_equal(column, "")).as_py() for column in columns):
        raise InputError(f"{source} is empty. It needs a header and at least one row.")
    headers, above = grid.headers, 0
    if headers is None:
        top = list(zip(*(column[:TOP_ROWS].to_pylist() for column in columns), strict=True))
        above = _header_row(top, anchors) + 1
        headers, columns = list(top[above - 1]), [column[above:] for column in columns]
    rows = np.arange(len(columns[0])) + above + 1
    # Files that were pasted together repeat their header.
    fence = pc.is_in(columns[0], pa.array(["", "```"]))  # It ends a table copied from a chat.
    blank = reduce(pc.and_, (pc.equal(column, "") for column in columns[1:]), fence)
    repeated = reduce(pc.and_, map(pc.equal, columns, headers, strict=True))
    headers = ["" if UNNAMED.fullmatch(tidy(header)) else tidy(header) for header in headers]
    table = Table(source, headers, columns, rows, grid.delimiter)
    table = table.where(pc.invert(pc.or_(blank, repeated)))
    if not len(table):
        raise InputError(f"{source} has a header but no rows.")
    return _without_padding(table)


def _clean(column: pa.Array) -> pa.Array:
    """Trim each cell, and drop the apostrophe that keeps a spreadsheet from running it."""
    trimmed = pc.utf8_trim_whitespace(column)
    if not pc.any(pc.starts_with(trimmed, "'")).as_py():
        return trimmed
    return pc.replace_substring_regex(trimmed, r"^'('*[=+@-])", r"\1")


def _header_row(top: list[tuple[str, ...]], anchors: re.Pattern[str]) -> int:
    """The first row with an expected header, else the first that is about as full as the data."""
    filled = [sum(map(bool, row)) for row in top]
    for place, row in enumerate(top):
        if has_anchor(row, anchors):
            return place
    enough = max(max(filled) - 2, min(max(filled), 2))
    return next(place for place, count in enumerate(filled) if count >= enough)


def _without_padding(table: Table) -> Table:
    """Drop nameless columns that are empty or number the rows. One that leads may hold items."""
    kept: list[int] = []
    for place, header in enumerate(table.headers):
        cells = table.text(place) if not header else None
        if cells is None:
            kept.append(place)
        elif kept:
            problem = "{} has no header above it. Add one, or quote a cell that holds a separator"
            table.refuse(cells != "", place, problem)
        elif not cells.str.fullmatch(r"\d*").all():
            kept.append(place)
    headers, columns = [table.headers[p] for p in kept], [table.columns[p] for p in kept]
    return replace(table, headers=headers, columns=columns)
