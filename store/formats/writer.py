"""Writing tables to files. Text stays text, whatever a spreadsheet would make of it."""

import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from inductdb.store.errors import InputError, listing

MANIFEST = "store.json"
XLSX_ROWS, XLSX_CHARACTERS = 1_048_575, 32_767
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@contextmanager
def replacing(out: str | Path, *, backups: bool = False) -> Iterator[Path]:
    """A draft that becomes `out` only once it is whole. It replaces no backup, unless `backups`."""
    path = Path(out).expanduser()
    try:
        if not backups and backup_manifest(path) is not None:
            raise InputError(f"{path} is a backup, and stays. Choose another file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft") as folder:
            yield (draft := Path(folder, path.name))
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def backup_manifest(path: Path) -> dict[str, Any] | None:
    """What a backup says of itself, or None if the file is none."""
    if not path.is_file():
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            return dict(json.loads(archive.read(MANIFEST)))
    except KeyError, ValueError, TypeError, zipfile.BadZipFile:
        return None


def write_table(pieces: pd.DataFrame | Iterable[pd.DataFrame], out: str | Path) -> int:
    """Write a table to the file `out`, whose ending is .csv, .parquet, .xlsx or .tex.

    `pieces` is a DataFrame, or several with the same columns. Returns the number of rows.
    """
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
        if dtype.kind not in "iufb" and dtype != "str":
            cells = frame.iloc[:, place].map(_as_text, na_action="ignore")
            frame.isetitem(place, cells.astype("str"))
    return frame


def _as_text(value: object) -> str:
    nested = isinstance(value, dict | list)
    return json.dumps(value, ensure_ascii=False, default=str) if nested else str(value)


def json_records(frame: pd.DataFrame) -> list[str]:
    """Each row as a JSON object, with every digit of every number."""
    options = {"double_precision": 15, "date_format": "iso", "default_handler": str}
    lines: list[str] = frame.to_json(orient="records", lines=True, **options).split("\n")
    lines = lines[: len(frame)]
    # pandas is quick, but stops at 15 decimal places. Rows that lose by that are written again.
    for name, column in frame.select_dtypes("floating").items():
        values = column.to_numpy(float, na_value=np.nan)
        written = np.array(json.loads(column.to_json(orient="values", **options)), float)
        for row in np.flatnonzero(np.isfinite(values) & (written != values)):
            lines[row] = json.dumps(json.loads(lines[row]) | {str(name): values[row]})
    return lines


def write_csv(pieces: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """An apostrophe goes before text that a spreadsheet would run. The reader takes it off."""

    def write(number: int, piece: pd.DataFrame) -> None:
        if number == 0:
            header = _defused(pd.Series(piece.columns, dtype="str")).to_frame().T
            file.write(header.to_csv(index=False, header=False, lineterminator="\n").encode())
        columns = [_defused(c) if c.dtype == "str" else c for _, c in piece.items()]
        table = pa.table(list(map(pa.array, columns)), [str(n) for n in range(len(columns))])
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))

    _meanwhile(write, map(plain, pieces))


def _meanwhile[Piece](write: Callable[[int, Piece], None], pieces: Iterable[Piece]) -> None:
    """Write each numbered piece in another thread, while the next is being made."""
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for number, piece in enumerate(pieces):
            writing.result()
            writing = thread.submit(write, number, piece)
        writing.result()


def _defused(texts: pd.Series) -> pd.Series:
    starts = pc.unique(pc.utf8_slice_codeunits(pa.array(texts), 0, 1)).drop_null()
    if all(map(str.isalnum, starts.to_pylist())):
        return texts
    # pandas would hand this pattern to Python's own engine, which takes forty times as long.
    risky = pc.match_substring_regex(pa.array(texts), r"^['\p{Z}\p{Cc}]*[=+@-]")
    is_risky = risky.fill_null(False).to_numpy(zero_copy_only=False)
    return texts.mask(is_risky & ~texts.str.fullmatch(r"-[\d.]+"), "'" + texts)


def _csv(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        write_csv(pieces, file)


def _parquet(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet

    tables = (
        pa.Table.from_pandas(p, preserve_index=False).replace_schema_metadata() for p in pieces
    )
    first = next(tables)
    options = {"use_dictionary": False, "compression": "zstd"}  # Faster, and no larger.
    with pyarrow.parquet.ParquetWriter(path, first.schema, **options) as writer:
        _meanwhile(lambda _, table: writer.write_table(table), chain([first], tables))


def _xlsx(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, row = book.add_worksheet(), 0

        def write(cells: list[Any], writers: list[Any]) -> None:
            for column, cell in enumerate(cells):
                if cell is not None and writers[column](row, column, cell):  # It has cut the cell.
                    raise InputError(
                        f"Row {row + 1} has a cell of over {XLSX_CHARACTERS:,} characters, which a "
                        "worksheet cannot hold. Use .csv or .parquet."
                    )

        for piece in pieces:
            if row + len(piece) > XLSX_ROWS or piece.shape[1] > sheet.xls_colmax:
                raise InputError("The table is too large for a worksheet. Use .csv or .parquet.")
            if row == 0:
                write(list(map(str, piece.columns)), [sheet.write_string] * piece.shape[1])
            # By the column's type, and never by a cell's look, which could make it a formula.
            by_kind = dict.fromkeys("iuf", sheet.write_number) | {"b": sheet.write_boolean}
            writers = [by_kind.get(dtype.kind, sheet.write_string) for dtype in piece.dtypes]
            for cells in piece.astype(object).where(piece.notna(), None).to_numpy().tolist():
                row += 1
                write(cells, writers)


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
