"""Writing tables to files. Text stays text, whatever a spreadsheet would make of it."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from inductdb.store.errors import InputError, listing

XLSX_ROWS = 1_048_575
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@contextmanager
def replacing(out: str | Path) -> Iterator[Path]:
    """A draft that becomes `out` only once it is whole."""
    path = Path(out).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft") as folder:
            yield (draft := Path(folder, path.name))
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def write_table(pieces: pd.DataFrame | Iterable[pd.DataFrame], out: str | Path) -> int:
    """Write a table, which may come in pieces, in the format of the file's ending."""
    writers = {".csv": _csv, ".parquet": _parquet, ".xlsx": _xlsx, ".tex": _latex}
    if (writer := writers.get(Path(out).suffix.lower())) is None:
        raise InputError(f"Cannot tell a format from {str(out)!r}. End it in {listing(writers)}.")
    rows = 0

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for piece in [pieces] if isinstance(pieces, pd.DataFrame) else pieces:
            rows += len(piece)
            yield plain(piece)

    with replacing(out) as draft:
        writer(counted(), draft)
    return rows


def plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Lists, JSON, times and the like as text."""
    frame = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_object_dtype(dtype) or dtype.kind in "mM":
            cells = frame.iloc[:, place].map(_as_text, na_action="ignore")
            frame.isetitem(place, cells.astype("str"))
    return frame


def _as_text(value: object) -> str:
    nested = isinstance(value, dict | list)
    return json.dumps(value, ensure_ascii=False, default=str) if nested else str(value)


def write_csv(pieces: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """An apostrophe goes before text that a spreadsheet would run. The reader takes it off."""
    for number, piece in enumerate(map(plain, pieces)):
        if number == 0:
            header = _defused(pd.Series(piece.columns, dtype="str")).to_frame().T
            file.write(header.to_csv(index=False, header=False, lineterminator="\n").encode())
        columns = [_defused(c) if c.dtype == "str" else c for _, c in piece.items()]
        table = pa.table(list(map(pa.array, columns)), [str(n) for n in range(len(columns))])
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def _defused(texts: pd.Series) -> pd.Series:
    risky = texts.str.contains(r"^['\s]*[=+@-]")
    if risky.any():
        return texts.mask(risky & ~texts.str.fullmatch(r"-[\d.]+"), "'" + texts)
    return texts


def _csv(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        write_csv(pieces, file)


def _parquet(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    tables = (
        pa.Table.from_pandas(p, preserve_index=False).replace_schema_metadata() for p in pieces
    )
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _xlsx(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options | {"nan_inf_to_errors": True}) as book:
        sheet, row = book.add_worksheet(), 0
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # Even {=1}.
        for piece in pieces:
            if row + len(piece) > XLSX_ROWS or piece.shape[1] > sheet.xls_colmax:
                raise InputError("The table is too large for a worksheet. Use .csv or .parquet.")
            if row == 0:
                sheet.write_row(0, 0, list(map(str, piece.columns)))
            for cells in piece.astype(object).where(piece.notna(), None).to_numpy().tolist():
                sheet.write_row(row := row + 1, 0, cells)


def _latex(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    frame = pd.concat(pieces)
    style = frame.style.hide().format(_latex_cell, na_rep="").format_index(_latex_cell, axis=1)
    path.write_text(style.to_latex(hrules=True), encoding="utf-8")


def _latex_cell(value: object) -> str:
    return cell_text(value).translate(LATEX)


def cell_text(value: object) -> str:
    """A value for people to read."""
    if isinstance(value, float) and abs(value) >= 1000:
        return f"{value:.0f}"
    return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)
