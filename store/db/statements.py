"""Queries as psycopg takes them. SQLAlchemy builds them, and psycopg, which has `COPY`, runs them.

Values reach psycopg as they are, so a JSON value needs its `Jsonb`.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, any_, literal
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.engine import BindTyping

Query = ClauseElement | str
"""A statement that is built on the declared tables, or SQL text where that reads better."""
Values = Sequence[Any] | Mapping[str, Any] | None
"""For placeholders. A statement that runs often is a constant with `bindparam`, compiled once."""

DIALECT = PGDialect_psycopg()  # type: ignore[no-untyped-call]
DIALECT.bind_typing = BindTyping.NONE


def as_sql(query: Query, values: Values = None) -> tuple[str, Values]:
    if not isinstance(query, ClauseElement):
        return query, values
    if values is None:
        return _compiled(query)
    text, own = _compiled_once(query)
    return text, own | dict(values)


def _compiled(query: ClauseElement) -> tuple[str, dict[str, Any]]:
    compiled = query.compile(dialect=DIALECT, compile_kwargs={"render_postcompile": True})
    return compiled.string, dict(compiled.params or {})


_compiled_once = lru_cache(maxsize=100)(_compiled)


def among(column: ColumnElement[Any], values: Iterable[object]) -> ColumnElement[bool]:
    """As `column.in_(values)`, but with one array, since a statement has room for 65,535 values."""
    return column == any_(literal(list(values)))


def as_python_sorts(*columns: ColumnElement[str]) -> list[ColumnElement[str]]:
    """For `order_by`: by code point, whatever the server's locale is."""
    return [column.collate("C") for column in columns]
