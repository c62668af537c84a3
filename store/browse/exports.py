"""Tables for other programs. Each comes in pieces, so that its size does not matter."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from psycopg.sql import SQL

from inductdb.store.browse.queries import (
    Pieces,
    covariate_names,
    find_sets,
    of_set,
    with_covariates,
)
from inductdb.store.db.bulk import frame, frames
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import unknown
from inductdb.store.formats.writer import write_table
from inductdb.store.progress import progress

ROW = "stimulus_set position id premises conclusion property effect condition pair human".split()
RESULT = ["model", "fingerprint", "score", "reason", "note"]
VECTOR_CELLS = 5_000_000


def _predictions(db: Database, name: str | None, models: Sequence[str] = ()) -> Pieces:
    """With no name, of every set. Covariates differ between sets, so they then stay JSON."""
    entries = find_sets(db, name or ()) or [catalogue.find(db, "set")]
    any_choices = any(entry.details["choices"] for entry in entries)
    for entry in entries:
        columns = ROW + ["option"] * any_choices + RESULT
        selected = (
            with_covariates(entry, columns)
            if name
            else SQL("{}, covariates::text").format(SQL(", ".join(columns)))
        )
        views = {
            "arguments": "(SELECT *, NULL::int AS option FROM score_history) v",
            "choices": "choice_history",
        }
        for model in current_models(db, entry, models, borrowed=True) or [""]:
            for view in (views[kind] for kind in views if entry.details[kind]):
                query = SQL("SELECT {} FROM {} WHERE {} AND model = {} AND model_current {}")
                order = SQL("ORDER BY position, option")
                filled = query.format(selected, SQL(view), of_set(entry), model, order)
                for piece in frames(db, filled):
                    yield piece.rename(columns=covariate_names(entry, columns))


def _arguments(db: Database, name: str) -> Pieces:
    """In the layout that `import arguments` reads."""
    entry = catalogue.find(db, "set", name)
    shared = "position id option premise_list conclusion property task effect condition pair"
    rows = SQL(
        "SELECT {} FROM ("
        " SELECT {shared}, covariates, human, human_n FROM"
        " (SELECT *, 0 AS option FROM store.argument_rows WHERE {set}) a UNION ALL"
        " SELECT {shared}, covariates, human, human_n FROM store.option_rows WHERE {set}"
        ") r"
    ).format(
        with_covariates(entry, [*shared.split(), "human", "human_n"]),
        shared=SQL(", ".join(shared.split())),
        set=of_set(entry),
    )
    longest = db.value(SQL("SELECT max(cardinality(premise_list)) FROM ({}) r").format(rows))

    def spread(piece: pd.DataFrame) -> pd.DataFrame:
        names = piece["premise_list"].str
        premises = pd.DataFrame({f"premise {n + 1}": names[n] for n in range(longest)}, dtype="str")
        rest = piece.drop(columns=["id", "premise_list"])
        rest = rest.rename(columns={"condition": "group", "human": "rating", "human_n": "raters"})
        return pd.concat([piece["id"], premises, rest], axis="columns")

    ordered = SQL("{} ORDER BY position, option").format(rows)
    named = covariate_names(entry, ["group", "rating", "raters", "effect", "pair"])
    if entry.details["choices"]:
        yield _side_by_side(spread(frame(db, ordered))).rename(columns=named)
    else:
        for piece in frames(db, ordered):
            yield spread(piece).drop(columns=["position", "option"]).rename(columns=named)


def _side_by_side(options: pd.DataFrame) -> pd.DataFrame:
    """From a row for each option to a row for each choice."""
    options = options.set_index("position")
    own = list(options.filter(regex=r"^(premise \d+|conclusion|property)$"))
    rows = options[options["option"] <= 1]
    rows = rows.assign(rating=rows["rating"].where(rows["option"] == 0))
    parts, votes = [], []
    for n, option in options.groupby(options["option"].clip(lower=1)):
        parts.append(option[own].add_prefix(f"argument {n} "))
        count = (option["rating"] * option["raters"]).round(6).where(option["option"] > 0)
        votes.append(count.rename(f"votes {n}"))
    rest = rows.drop(columns=["id", "option", *own])
    return pd.concat([rows["id"], *parts, rest, *votes], axis="columns")


def _responses(db: Database, name: str) -> Pieces:
    query = SQL(
        "SELECT stimulus_set, position, id, participant, repeat, value, option, excluded"
        " FROM response_history WHERE {} ORDER BY position, participant, repeat"
    )
    return frames(db, query.format(of_set(catalogue.find(db, "set", name))))


def _vectors(db: Database, name: str) -> Pieces:
    space = Space.open(db, name)
    items, step = space.items(), max(1, VECTOR_CELLS // len(space.features))
    for start in range(0, len(items) or 1, step):
        some = items[start : start + step]
        values = pd.DataFrame(np.asarray(space.values(some)), columns=space.features)
        yield pd.concat([pd.Series(some, name="item", dtype="str"), values], axis="columns")


TABLES: dict[str, Callable[..., Pieces]] = {
    "predictions": _predictions,
    "arguments": _arguments,
    "responses": _responses,
    "vectors": _vectors,
}


def _pieces(db: Database, what: str, name: str | None, models: Sequence[str]) -> Pieces:
    if what not in TABLES:
        raise unknown("table", what, TABLES)
    return TABLES[what](db, name, models) if what == "predictions" else TABLES[what](db, name)


def table(
    db: Database, what: str, name: str | None = None, *, models: Sequence[str] = ()
) -> pd.DataFrame:
    """A set's `predictions`, `arguments` or `responses`, or a space's `vectors`."""
    return pd.concat(_pieces(db, what, name, models), ignore_index=True)


def export(
    db: Database, what: str, name: str | None, out: str | Path, *, models: Sequence[str] = ()
) -> int:
    """Write what `table` gives to a .csv, .parquet or .xlsx file. Returns the number of rows."""
    with progress(f"Exporting {what}"):
        return write_table(_pieces(db, what, name, models), out)
