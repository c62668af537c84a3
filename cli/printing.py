"""Results to stdout and notes to stderr. Users' text is never read as markup or control codes."""

import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from inductdb.cli.options import Format

if TYPE_CHECKING:
    import pandas as pd

CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != ord("\n")}


def say(text: object) -> None:
    print(str(text).translate(CONTROLS), flush=True)


def note(text: object) -> None:
    print(str(text).translate(CONTROLS), file=sys.stderr, flush=True)


class Notes(logging.Handler):
    """Looks stderr up for each record, since a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


def show(
    table: pd.DataFrame | Iterable[pd.DataFrame],
    format: Format,
    out: Path | None = None,
    details: Sequence[str] = (),
    keep_empty: bool = False,
) -> None:
    """Print a table, which may come in pieces. For people, `details` and empty columns go."""
    import pandas as pd

    from inductdb.store.formats.writer import write_csv, write_table

    if out:
        write_table(table, out)
    pieces = [table] if isinstance(table, pd.DataFrame) else table
    if format == Format.csv:
        write_csv(pieces, sys.stdout.buffer)
    elif format == Format.json:
        _print_json(pieces)
    else:
        for piece in pieces:
            filled = piece if keep_empty or piece.empty else piece.dropna(axis="columns", how="all")
            say(_aligned(filled.drop(columns=details, errors="ignore")))


def _print_json(pieces: Iterable[pd.DataFrame]) -> None:
    from inductdb.store.formats.writer import json_records

    opening = "["
    for piece in pieces:
        turn = piece.columns.to_series().groupby(level=0).cumcount()
        unique = piece.set_axis(
            [f"{name}_{n + 1}" if n else name for name, n in turn.items()], axis=1
        )
        if records := json_records(unique):
            print(opening, ",".join(records), sep="", end="")
            opening = ","
    print("[]" if opening == "[" else "]")


def _aligned(table: pd.DataFrame) -> str:
    from inductdb.store.formats.writer import cell_text, plain

    columns = []
    for name, values in plain(table).items():
        cells = [str(name), *(cell_text(value).replace("\n", " ") for value in values.tolist())]
        width, numeric = max(map(len, cells)), values.dtype.kind in "iuf"
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
