"""What an answer was given under: a level of each factor, and for a rating its scale."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
from sqlalchemy import select

from inductdb.store.db.bulk import copy_frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import CELLS
from inductdb.store.errors import InputError
from inductdb.store.formats.table import header_key

UNUSED = """
DELETE FROM store.cells WHERE set_name = %(set)s AND id NOT IN (
    SELECT DISTINCT cell FROM store.set_responses WHERE entry_id = ANY (
        ARRAY(SELECT id FROM store.entries WHERE (kind, name) = ('set', %(set)s))
    )
)
"""
Scale = tuple[float, float]


def check_scale(ends: Sequence[float] | None, name: str = "A scale") -> None:
    if ends and not (len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf):
        raise InputError(f"{name} needs its low end first, and then a higher end.")


class Cell(NamedTuple):
    factors: dict[str, str]
    scale: Scale | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return *sorted(self.factors.items()), self.scale


def cells_of(db: Database, set_name: str) -> dict[int, Cell]:
    """A set's cells by their ids. The cell 0 has no factor and no scale."""
    rows = db.rows(select(CELLS).filter_by(set_name=set_name).order_by(CELLS.c.id))
    return {0: Cell({})} | {
        row.id: Cell(
            row.factors, None if row.scale_low is None else (row.scale_low, row.scale_high)
        )
        for row in rows
    }


def levels_of(cells: dict[int, Cell]) -> pd.DataFrame:
    """A row for each cell, and a column for each factor."""
    levels = pd.DataFrame([cell.factors for cell in cells.values()], list(cells), dtype="str")
    return levels.sort_index(axis="columns")


def factor_headers(factors: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each factor's header beside other columns: its name, or as in `value (factor)`."""
    taken, headers = set(map(header_key, others)), {name: name for name in factors}
    for name in headers:
        while header_key(headers[name]) in taken:
            headers[name] += " (factor)"
        taken.add(header_key(headers[name]))
    return headers


def scales_of(cells: dict[int, Cell]) -> pd.DataFrame:
    """Each cell's `scale_low` and `scale_high`, which are NaN where nobody stated them."""
    ends = [cell.scale or (None, None) for cell in cells.values()]
    return pd.DataFrame(ends, list(cells), ["scale_low", "scale_high"], float)


def intern_cells(db: Database, set_name: str, wanted: Sequence[Cell]) -> list[int]:
    """The id of each cell, which is stored if it is new. Hold the set's lock."""
    ids = {cell.key: id for id, cell in cells_of(db, set_name).items()}
    unknown = {cell.key: cell for cell in wanted if cell.key not in ids}
    if new := dict(enumerate(unknown.values(), max(ids.values()) + 1)):
        rows = scales_of(new).reset_index(names="id").assign(set_name=set_name)
        rows["factors"] = [json.dumps(cell.factors) for cell in new.values()]
        copy_frame(db, CELLS, rows)
        ids |= {cell.key: id for id, cell in new.items()}
    return [ids[cell.key] for cell in wanted]


def drop_unused_cells(db: Database, set_name: str) -> None:
    """A level can say something of a person, so it goes with the last answer that has it."""
    db.execute(UNUSED, {"set": set_name})
