"""A set's covariates, which are stored as JSON, as columns of a table."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Double, FromClause, cast

from inductdb.store.entities.catalogue import Entry


def covariate_columns(entry: Entry, view: FromClause) -> list[ColumnElement[Any]]:
    """Postgres cuts a name at 63 bytes, so these are numbered. `covariate_names` names them."""
    columns: list[ColumnElement[Any]] = []
    for number, (name, kind) in enumerate(entry.details["covariates"]):
        value = view.c.covariates.op("->>")(name)
        columns.append((cast(value, Double) if kind == "float8" else value).label(f"c{number}"))
    return columns


def covariate_names(entry: Entry, taken: Sequence[str]) -> dict[str, str]:
    """From the `covariate_columns` to their names, none of which is `taken`."""
    names = [name for name, _ in entry.details["covariates"]]
    return {f"c{n}": set_apart(name, taken, names) for n, name in enumerate(names)}


def set_apart(
    name: str, taken: Collection[str], others: Collection[str] = (), mark: str = "covariate"
) -> str:
    """A covariate's name beside the product's own columns: `note` as `note (covariate)`."""
    if name in taken:
        while name in taken or name in others:
            name += f" ({mark})"
    return name
