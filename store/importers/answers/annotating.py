"""Giving stored answers the factors, scale, time and trial that an import brings for them."""

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities.cells import Cell, cells_of, intern_cells
from inductdb.store.entities.responses import NO_TRIAL, annotate_responses
from inductdb.store.errors import InputError

ANSWER = ["stimulus", "participant", "repeat", "value"]
FACTS = ["cell", "rt", "trial"]


def annotate(
    db: Database, set_name: str, given: pd.DataFrame, stored: pd.DataFrame, relabel: bool
) -> int:
    """`stored` has the answers in every version. Returns how many got something new."""
    theirs = given.loc[~given["new"], [*ANSWER, *FACTS]].drop_duplicates(ANSWER)
    both = stored.merge(theirs, on=ANSWER, suffixes=("", " given"))
    if both.empty:
        return 0
    cells, pairs = cells_of(db, set_name), both[["cell", "cell given"]].drop_duplicates()
    merged = [_merged(cells[old], cells[new], relabel) for old, new in pairs.to_numpy()]
    after = both.merge(pairs.assign(merged=intern_cells(db, set_name, merged)), how="left")
    after["cell"] = after["merged"]
    after["rt"] = after["rt"].fillna(after["rt given"])
    after["trial"] = after["trial"].mask(after["trial"] == NO_TRIAL, after["trial given"])
    changed = after[(after[FACTS].fillna(-1) != both[FACTS].fillna(-1)).any(axis="columns")]
    for entry_id, answers in changed.groupby("entry"):
        annotate_responses(db, int(entry_id), answers)
    return len(changed.drop_duplicates(ANSWER))


def _merged(stored: Cell, given: Cell, relabel: bool) -> Cell:
    if stored.scale and given.scale and stored.scale != given.scale and not relabel:
        raise InputError(
            f"These ratings are stored on a scale from {stored.scale[0]:g} to {stored.scale[1]:g}. "
            "To correct that, add --relabel."
        )
    return Cell(stored.factors | given.factors, given.scale or stored.scale)
