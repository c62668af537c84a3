"""Tables in and out of Postgres, without a Python object for each row where that can be had."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray
from psycopg import Column, sql
from psycopg.rows import tuple_row
from sqlalchemy import TableClause

from inductdb.store.db.database import Database
from inductdb.store.db.statements import Query, Values, as_sql

CHUNK_ROWS = 50_000
BINARY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
SENDERS = {"b1": "bool", "i2": "int2", "i4": "int4", "i8": "int8", "f8": "float8"}
ARROW_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int64(),
    "int4": pa.int64(),
    "int8": pa.int64(),
    "float4": pa.float64(),
    "float8": pa.float64(),
    "text": pa.string(),
}


def csv_chunks(frame: pd.DataFrame) -> Iterator[memoryview]:
    """Rows as `COPY` reads CSV: text is quoted, so only an unquoted gap is NULL."""
    options = pyarrow.csv.WriteOptions(include_header=False)
    for batch in pa.Table.from_pandas(frame, preserve_index=False).to_batches(CHUNK_ROWS):
        buffer = io.BytesIO()
        pyarrow.csv.write_csv(batch, buffer, options)
        yield buffer.getbuffer()


def content_digest(*frames: pd.DataFrame) -> str:
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(repr((list(frame.columns), len(frame))).encode())
        for chunk in csv_chunks(frame):
            digest.update(chunk)
    return digest.hexdigest()


def _copy_statement(table: TableClause, columns: list[str], form: str) -> sql.Composed:
    return sql.SQL("COPY {} ({}) FROM STDIN (FORMAT {})").format(
        sql.Identifier(*table.fullname.split(".")),
        sql.SQL(", ").join(map(sql.Identifier, columns)),
        sql.SQL(form),
    )


def copy_frame(db: Database, table: TableClause, frame: pd.DataFrame) -> None:
    with db.connection.cursor().copy(_copy_statement(table, list(frame.columns), "csv")) as copy:
        for chunk in csv_chunks(frame):
            copy.write(chunk)


def copy_numbers(db: Database, table: TableClause, columns: Mapping[str, NDArray[Any]]) -> None:
    """Binary `COPY` of arrays without gaps. Each dtype must be its column's type."""
    layout = [("fields", ">i2")]
    for name, values in columns.items():
        layout += [(f"{name} size", ">i4"), (name, values.dtype.newbyteorder(">").str)]
    count = len(next(iter(columns.values())))
    with db.connection.cursor().copy(_copy_statement(table, list(columns), "binary")) as copy:
        copy.write(BINARY_HEADER)
        for start in range(0, count, CHUNK_ROWS):
            rows = np.empty(min(CHUNK_ROWS, count - start), layout)
            rows["fields"] = len(columns)
            for name, values in columns.items():
                rows[f"{name} size"], rows[name] = values.itemsize, values[start:][:CHUNK_ROWS]
            copy.write(rows.view(np.uint8).data)
        copy.write(b"\xff\xff")


def read_numbers(
    db: Database, types: Mapping[str, type], query: Query, values: Values = None
) -> pd.DataFrame:
    """Columns of a query that have no gaps, fetched as one value in place of a row each."""
    native = np.dtype(list(types.items()))
    cells = " || ".join(f"{SENDERS[native[name].str[1:]]}send({name})" for name in types)
    inner, values = as_sql(query, values)
    statement = f"SELECT string_agg({cells}, '') FROM ({inner}) numbers"
    packed = db.execute(statement, values, binary=True).fetchall()[0][0]
    return pd.DataFrame(np.frombuffer(packed or b"", native.newbyteorder(">")).astype(native))


def frames(db: Database, query: Query, values: Values = None) -> Iterator[pd.DataFrame]:
    """A query's result in pieces of bounded size. There is always at least one."""
    with (
        db.reading(),
        db.connection.cursor(uuid4().hex, row_factory=tuple_row) as cursor,
        ThreadPoolExecutor(1) as fetcher,
    ):
        cursor.execute(*as_sql(query, values))
        columns, rows = cursor.description or [], cursor.fetchmany(CHUNK_ROWS)
        while len(rows) == CHUNK_ROWS:  # Postgres makes the next piece while this one is used.
            coming = fetcher.submit(cursor.fetchmany, CHUNK_ROWS)
            yield _piece(rows, columns)
            if not (rows := coming.result()):
                return
        yield _piece(rows, columns)


def _piece(rows: list[tuple[Any, ...]], columns: list[Column]) -> pd.DataFrame:
    series = (_series([row[n] for row in rows], c.type_display) for n, c in enumerate(columns))
    return pd.DataFrame(dict(enumerate(series))).set_axis([c.name for c in columns], axis="columns")


def frame(db: Database, query: Query, values: Values = None) -> pd.DataFrame:
    """A result that is fetched in one go, which is quickest for up to some thousands of rows."""
    cursor = db.execute(query, values)
    cursor.row_factory = tuple_row
    return _piece(cursor.fetchall(), cursor.description or [])


def long_frame(db: Database, query: Query, values: Values = None) -> pd.DataFrame:
    """A result that may have millions of rows."""
    return pd.concat(frames(db, query, values), ignore_index=True)


def _series(cells: list[Any], postgres_type: str) -> pd.Series:
    if postgres_type.startswith("numeric") and not postgres_type.endswith("]"):
        return pd.Series(cells, dtype=float)
    if postgres_type not in ARROW_TYPES:
        return pd.Series(cells, dtype=None if cells else object)
    array = pa.array(cells, ARROW_TYPES[postgres_type])
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    gaps = array.null_count and array.type in nullable
    return array.to_pandas(types_mapper=nullable.get if gaps else None)


@contextmanager
def joining_many_rows(db: Database) -> Iterator[None]:
    """The planner has not seen new rows, and would take a million of them for one."""
    db.execute("SET LOCAL enable_nestloop = off")
    yield
    db.execute("RESET enable_nestloop")
