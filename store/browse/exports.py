"""Tables for other programs. Each comes in pieces, so that its size does not matter."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Select, Text, cast, func, select

from inductdb.store.browse.queries import Pieces
from inductdb.store.db.bulk import frames, long_frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_ROWS
from inductdb.store.db.views import RESPONSE_HISTORY, STIMULUS_ROWS
from inductdb.store.entities import catalogue
from inductdb.store.entities.cells import cells_of, factor_headers, levels_of
from inductdb.store.entities.covariates import covariate_columns, covariate_names
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.scores import KEYS, scores_of, set_models
from inductdb.store.entities.sets import GRADED, find_sets
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import unknown
from inductdb.store.formats.writer import write_table
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import progress

ROW = "stimulus_set position id premises conclusion property effect condition pair human".split()
RESULT = "model fingerprint score reason note".split()
ARGUMENT = (
    "position id option premise_list conclusion property task effect condition pair human human_n"
).split()
RESPONSE = (
    "stimulus_set position id participant repeat value option excluded "
    "rt trial scale_low scale_high"
).split()
VECTOR_CELLS = 5_000_000


def _predictions(db: Database, name: str | None, models: Sequence[str] = ()) -> Pieces:
    """With no name, of every set. Covariates differ between sets, so they then stay JSON."""
    entries = find_sets(db, name or ()) or [catalogue.find(db, "set")]
    own = [*ROW, "option"] if any(entry.details["choices"] for entry in entries) else ROW
    as_json = cast(STIMULUS_ROWS.c.covariates, Text).label("covariates")
    for entry in entries:
        covariates = covariate_columns(entry, STIMULUS_ROWS) if name else [as_json]
        others = (STIMULUS_ROWS.c[column] for column in ROW if column != "position")
        query = select(*KEYS, *others, *covariates).filter_by(entry_id=entry.id)
        labels, known = current_models(db, entry, models, borrowed=True), set_models(db, entry)
        columns = [*own, *RESULT, *(covariate.name for covariate in covariates)]
        headers = covariate_names(entry, taken=[*own, *RESULT])
        for piece in _scored(db, query.order_by("position", "option"), [known[m] for m in labels]):
            yield piece[columns].rename(columns=headers)


def _scored(db: Database, query: Select[Any], models: list[Any]) -> Pieces:
    """Some rows, once for each model. They are read once, and wait on the disk meanwhile."""
    with TemporaryDirectory() as folder:
        files = []
        for number, rows in enumerate(frames(db, query if models else query.limit(0))):
            files.append(Path(folder, str(number)))
            rows.to_feather(files[-1], compression="uncompressed")
        if not models:  # The table still needs its header.
            yield rows.assign(
                **{c: pd.Series(dtype=float if c == "score" else "str") for c in RESULT}
            )
        for model, file in product(models, files):
            rows = pd.read_feather(file)
            scores = scores_of(db, model, rows)
            rows = rows if len(scores) == len(rows) else rows.loc[scores.index]
            is_blank = rows["property"].notna() & (not model.reads_property)
            yield rows.assign(
                **scores,
                option=rows["option"].astype("Int64").mask(rows["option"] == 0),
                model=model.model,
                fingerprint=model.fingerprint,
                note=pd.Series(BLANK_NOTE, rows.index[is_blank], "str"),
            ).reset_index(drop=True)


def _arguments(db: Database, name: str) -> Pieces:
    """In the layout that `import arguments` reads."""
    entry = catalogue.find(db, "set", name)
    rows = select(*STIMULUS_ROWS.c[*ARGUMENT], *covariate_columns(entry, STIMULUS_ROWS))
    ordered = rows.filter_by(entry_id=entry.id).order_by("position", "option")
    most_premises = select(func.max(func.cardinality(STIMULUS_ROWS.c.premise_list)))
    longest = db.value(most_premises.where(STIMULUS_ROWS.c.entry_id == entry.id))

    def spread(piece: pd.DataFrame) -> pd.DataFrame:
        names = piece["premise_list"].str
        premises = pd.DataFrame({f"premise {n + 1}": names[n] for n in range(longest)}, dtype="str")
        rest = piece.drop(columns=["id", "premise_list"])
        rest = rest.rename(columns={"condition": "group", "human": "rating", "human_n": "raters"})
        return pd.concat([piece["id"], premises, rest], axis="columns")

    named = covariate_names(entry, ["group", "rating", "raters", "effect", "pair"])
    if entry.details["choices"]:
        choices = _side_by_side(spread(long_frame(db, ordered))).rename(columns=named)
        if GRADED[0] in choices:
            stored = select(*SET_ROWS.c["position", "rating"]).filter_by(entry_id=entry.id)
            means = long_frame(db, stored).set_index("position")["rating"]
            choices["rating"] = choices["rating"].fillna(means)
        yield choices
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
    entry = catalogue.find(db, "set", name)
    headers = factor_headers(levels_of(cells_of(db, entry.name)), RESPONSE)
    levels = (RESPONSE_HISTORY.c.factors.op("->>")(name) for name in headers)
    query = select(*RESPONSE_HISTORY.c[*RESPONSE], *(level.label(None) for level in levels))
    query = query.filter_by(stimulus_set=entry.name, set_version=entry.version)
    for piece in frames(db, query.order_by("position", "participant", "repeat")):
        yield piece.set_axis([*RESPONSE, *headers.values()], axis="columns")


def _vectors(db: Database, name: str) -> Pieces:
    space = open_space(db, name)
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
    """A table of the set or space `name`. `what` says which:

    - `predictions`: a row for each stimulus and model, with the stimulus's columns and `model`,
      `fingerprint`, `score`, `reason` and `note`. `models` keeps only some. With no name, all sets.
    - `arguments`: the set, in the layout that `import_arguments` reads.
    - `responses`: `position`, `id`, `participant`, `repeat`, `value`, `option`, `excluded`,
      `rt`, `trial`, `scale_low`, `scale_high`, and a column for each factor.
    - `vectors`: `item`, and a column for each feature of the space.
    """
    return pd.concat(_pieces(db, what, name, models), ignore_index=True)


def export(
    db: Database, what: str, name: str | None, out: str | Path, *, models: Sequence[str] = ()
) -> int:
    """Write what `table` gives for `what`, `name` and `models` to the file `out`.

    It may end in .csv, .parquet or .xlsx. Returns the number of rows.
    """
    with progress(f"Exporting {what}"):
        return write_table(_pieces(db, what, name, models), out)
