"""A table of text cells that can say where each one came from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from inductdb.store import limits
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.numbers import MISSING, BadNumber, parse_numbers
from inductdb.store.language.arguments import as_text
from inductdb.store.language.names import fold, tidy


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """`Premise 1`, `premise_1`, R's `Premise.1` and `premise1` are one header."""
    return re.sub(r"[ .-]", "", fold(header))


@dataclass(frozen=True)
class Table:
    """Columns are known by their place, as headers may be blank or repeat. A blank cell is ''."""

    source: str
    headers: list[str]
    columns: list[pa.Array]
    row_numbers: NDArray[np.int64]
    delimiter: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def keys(self) -> list[str]:
        """Each header as `header_key` has it."""
        return [header_key(header) for header in self.headers]

    def find(self, *names: str) -> int | None:
        """The column with the first of these headers that the table has."""
        for name in names:
            places = [place for place, key in enumerate(self.keys) if key == header_key(name)]
            if len(places) > 1:
                raise InputError(f"{self.source} has two columns named {name!r}. Rename one.")
            if places:
                return places[0]
        return None

    def matching(self, pattern: str) -> list[int]:
        """The columns whose `header_key` matches a regular expression."""
        return [place for place, key in enumerate(self.keys) if re.fullmatch(pattern, key)]

    def require(self, *names: str, fix: str = "Add it, or correct the header.") -> int:
        """As `find`, but a missing column is an error, whose message ends with `fix`."""
        if (column := self.find(*names)) is None:
            raise InputError(
                f"{self.source} has no column {names[0]!r}. "
                f"Its columns are: {listing(filter(None, self.headers), 12)}. {fix}"
            )
        return column

    def where(self, keep: ArrayLike) -> Self:
        """The rows for which `keep` is true."""
        mask = np.asarray(keep, bool)
        if mask.all():
            return self
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, row_numbers=self.row_numbers[mask])

    def with_cells(self, column: int, cells: pd.Series) -> Self:
        columns = list(self.columns)
        columns[column] = as_text(cells).cast(pa.string())
        return replace(self, columns=columns)

    def take(self, rows: NDArray[np.intp]) -> Self:
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def with_column(self, header: str, cells: pd.Series) -> Self:
        columns = [*self.columns, as_text(cells).cast(pa.string())]
        return replace(self, headers=[*self.headers, header], columns=columns)

    def fail(self, row: int, column: int, problem: str) -> NoReturn:
        """Raise an error that names the file, row and column."""
        header = repr(self.headers[column]) if self.headers[column] else column + 1
        raise InputError(f"{self.source}, row {self.row_numbers[row]}, column {header}: {problem}.")

    def refuse(self, bad: ArrayLike, column: int, problem: str) -> None:
        """Fail at the first bad row, if there is one. In `problem`, {} stands for its cell."""
        if (rows := np.asarray(bad, bool)).any():
            row = int(rows.argmax())
            self.fail(row, column, problem.replace("{}", repr(self.columns[column][row].as_py())))

    def text(self, column: int | None) -> pd.Series:
        """A column's cells. A column that the table lacks is all blank."""
        return (pa.repeat("", len(self)) if column is None else self.columns[column]).to_pandas()

    def mapped(self, column: int | None, change: Callable[[str], str]) -> pd.Series:
        """A column's cells after a change, which is worked out once for each distinct one."""
        codes, distinct = self.text(column).factorize()
        changed = pa.array([change(cell) for cell in distinct.tolist()], pa.large_string())
        return changed.take(codes).to_pandas()

    def is_missing(self, column: int | None) -> NDArray[np.bool_]:
        """Which cells are empty, or say NA or the like."""
        return np.asarray(self.mapped(column, str.lower).isin(MISSING.to_pylist()))

    def names(self, column: int, required: bool = True) -> pd.Series:
        """A column of items or categories, folded as the store keeps them."""
        self.check_length(column, limits.NAME_LENGTH)
        names = self.mapped(column, lambda cell: fold(cell) if cell.strip("-\u2013\u2014") else "")
        if required:
            self.refuse(names == "", column, "the name is missing")
        return names

    def phrases(self, column: int | None) -> pd.Series:
        """A column of free text, with its case kept."""
        if column is not None:
            self.check_length(column, limits.PROPERTY_LENGTH)
        return self.mapped(column, tidy)

    def check_length(self, column: int, limit: int) -> None:
        cells = self.columns[column]
        if self.delimiter:
            swallowed = pc.and_(*(pc.match_substring(cells, s) for s in ("\n", self.delimiter)))
            self.refuse(swallowed, column, "a quotation mark runs on into the next row. Remove it")
        too_long = pc.greater(pc.utf8_length(cells), limit)
        self.refuse(too_long, column, f"the text is over {limit:,} characters long")

    def check_header(self, column: int) -> None:
        """For a header that is stored, as the name of a feature, covariate or model."""
        if len(header := self.headers[column]) > limits.PROPERTY_LENGTH:
            raise InputError(
                f"{self.source}, column {column + 1} ({header[:20]!r}...): the header is over "
                f"{limits.PROPERTY_LENGTH:,} characters long."
            )

    def numbers(self, column: int) -> NDArray[np.float64]:
        """A column of numbers as people write them, with NaN for an empty cell."""
        return self.block([column])[:, 0]

    def counts(self, column: int) -> NDArray[np.float64]:
        """As `numbers`, but each must be whole and not below 0."""
        counts = self.numbers(column)
        self.refuse((counts % 1 > 0) | (counts < 0) | (counts > 1e9), column, "{} is not a count")
        return counts

    def block(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """Several columns of numbers, read together so that they share one decimal mark."""
        cells = pa.concat_arrays([self.columns[column] for column in columns])
        try:
            values = parse_numbers(cells, commas_expected=self.delimiter == ";")
        except BadNumber as error:
            self.fail(error.place % len(self), columns[error.place // len(self)], str(error))
        return values.reshape(len(columns), len(self)).T

    def is_numeric(self, column: int) -> bool:
        """Whether a column reads as numbers and loses nothing by it, as `017` would."""
        if pc.any(pc.match_substring_regex(self.columns[column], r"^(0\d|\d{16})")).as_py():
            return False
        try:
            return not np.isnan(self.numbers(column)).all()
        except InputError:
            return False
