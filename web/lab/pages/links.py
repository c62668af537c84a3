"""Making a table's names lead to their pages."""

from collections.abc import Callable

import pandas as pd

from inductdb.store.reports.tables import Link
from inductdb.web.lab.asking import address


def page_of(kind: str, name: str) -> str:
    if kind in ("set", "study", "job"):
        return address({"set": "sets", "study": "studies", "job": "jobs"}[kind], name)
    return address("show", kind, name=name)


def linked(table: pd.DataFrame, column: str, url: Callable[[pd.Series], str]) -> pd.DataFrame:
    """`url` gives the address for a row."""
    links = [
        None if pd.isna(row[column]) else Link(str(row[column]), url(row))
        for _, row in table.iterrows()
    ]
    return table.assign(**{column: pd.Series(links, table.index, dtype=object)})
