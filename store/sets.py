"""Stimulus sets: ordered rows that each point at an argument or at a choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from inductdb.store import catalogue
from inductdb.store.arguments import as_ranges, intern_arguments, intern_choices
from inductdb.store.bulk import content_digest, copy_frame
from inductdb.store.database import Database
from inductdb.store.importers.summary import Summary

# Pairs each row of the set version %(new)s with the rows of earlier versions that it continues.
SAME_ROWS = """
    SELECT old.entry_id, old.position, new.position AS new_position
    FROM store.set_rows new
    JOIN store.set_rows old ON old.id = new.id
        AND coalesce(old.argument_id, -old.choice_id) = coalesce(new.argument_id, -new.choice_id)
    WHERE new.entry_id = %(new)s AND old.entry_id = ANY (%(old)s)
"""


@dataclass
class Stimuli:
    """A set before it is stored.

    `rows` has any of the columns of `set_rows`. `arguments` is indexed by position, and has two
    or three rows for a choice.
    """

    rows: pd.DataFrame
    arguments: pd.DataFrame
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)


def argument_table(
    names: Sequence[str], premises: np.ndarray, conclusion: np.ndarray, task: str, property: str
) -> pd.DataFrame:
    """Arguments as the store keeps them, from indices into `names`. A premise of -1 is none."""
    words = pd.Series([*names, ""], dtype="str").array
    joined = pd.Series(words.take(premises[:, 0]))
    for column in premises.T[1:]:
        joined = (joined + "\t" + words.take(column)).str.rstrip("\t")
    texts = {"premises": joined, "conclusion": words.take(conclusion), "property": property}
    return pd.DataFrame({"task": task} | texts)


def add_set(
    db: Database, name: str, stimuli: Stimuli, details: dict[str, Any], dry_run: bool = False
) -> Summary:
    rows, arguments, covariates = stimuli.rows, stimuli.arguments, stimuli.covariates
    rows = rows.dropna(axis="columns", how="all").assign(position=np.arange(len(rows)))
    if "id" not in rows:
        rows["id"] = rows["position"].astype("str")
    if not covariates.empty:
        records = covariates.to_json(orient="records", lines=True, double_precision=15)
        rows["covariates"] = records.split("\n")[:-1]
    digest = content_digest(
        rows.sort_index(axis="columns"), arguments.reset_index(names="position")
    )
    single = np.bincount(arguments.index, minlength=len(rows)) == 1
    counts = {"arguments": int(single.sum()), "choices": int((~single).sum())}
    types = [[c, "float8" if covariates[c].dtype.kind in "if" else "text"] for c in covariates]
    worded = bool((arguments["property"] != "").any())
    details = details | counts | {"covariates": types, "worded": worded}
    with db.transaction(rollback=dry_run):
        entry, new = catalogue.add(db, "set", name, digest, details)
        summary = Summary(entry, new, counts.copy(), dry_run=dry_run)
        if new:
            _store_rows(db, entry.id, rows, arguments, single)
        if new and entry.version > 1:
            _carry_over(db, summary)
    if "rating" in rows:
        summary.stored["ratings"] = int(rows["rating"].count())
    return summary


def _store_rows(
    db: Database, entry_id: int, rows: pd.DataFrame, arguments: pd.DataFrame, single: Any
) -> None:
    ids = pd.Series(intern_arguments(db, arguments), arguments.index, dtype="Int64")
    alone, options = ids[single[ids.index]], ids[~single[ids.index]]
    lists = np.split(options.to_numpy(int), np.flatnonzero(np.diff(options.index)) + 1)
    chosen = intern_choices(db, lists if len(options) else [])
    choices = pd.Series(chosen, options.index.unique(), dtype="Int64")
    db.execute(
        "INSERT INTO store.sets (entry_id, arguments, options, choices) VALUES (%s, %s, %s, %s)",
        [entry_id, as_ranges(alone), as_ranges(options), as_ranges(choices)],
    )
    rows = rows.assign(entry_id=entry_id, argument_id=alone, choice_id=choices)
    copy_frame(db, "store.set_rows", rows)


def _carry_over(db: Database, summary: Summary) -> None:
    """Responses and imported scores follow a row whose id and argument are the same."""
    earlier = db.column(
        "SELECT e.id FROM store.set_versions e WHERE name = %s AND id <> %s"
        " AND (answered OR EXISTS (SELECT FROM store.imported_models WHERE entry_id = e.id))"
        " ORDER BY id",
        [summary.entry.name, summary.entry.id],
    )
    if not earlier:
        return
    versions = {"new": summary.entry.id, "old": earlier}
    # The planner has not seen the new rows, and would take a million of them for one.
    db.execute("SET LOCAL enable_nestloop = off")
    db.execute(f"CREATE TEMP TABLE same AS {SAME_ROWS}", versions)
    db.execute("ANALYZE same")
    summary.stored["responses carried over"] = db.execute(
        """
        INSERT INTO store.set_responses
            (entry_id, position, participant, repeat, value, option, excluded)
        SELECT DISTINCT ON (new_position, participant, repeat)
            %(new)s, new_position, participant, repeat, value, option, excluded
        FROM same JOIN store.set_responses USING (entry_id, position)
        ORDER BY new_position, participant, repeat, entry_id DESC
        """,
        versions,
    ).rowcount
    summary.left_out["responses whose row changed, which stay with the version before"] = db.value(
        "SELECT count(*) FROM store.set_responses r WHERE entry_id = %s AND NOT EXISTS"
        " (SELECT FROM same WHERE (entry_id, position) = (r.entry_id, r.position))",
        [earlier[-1]],
    )
    db.execute(
        """
        WITH old AS (
            SELECT DISTINCT ON (name) * FROM store.imported_models
            WHERE entry_id = ANY (%(old)s) ORDER BY name, id DESC
        )
        INSERT INTO store.imported_models (entry_id, name, digest)
        SELECT %(new)s, name, encode(sha256((digest || %(new)s)::bytea), 'hex')
        FROM old WHERE entry_id IN (SELECT entry_id FROM same)
        """,
        versions,
    )
    db.execute(
        """
        INSERT INTO store.imported_scores (imported_id, position, option, score)
        SELECT new.id, same.new_position, s.option, s.score
        FROM store.imported_models new, LATERAL (
            SELECT * FROM store.imported_models
            WHERE entry_id = ANY (%(old)s) AND name = new.name ORDER BY id DESC LIMIT 1
        ) old
        JOIN store.imported_scores s ON s.imported_id = old.id
        JOIN same ON (same.entry_id, same.position) = (old.entry_id, s.position)
        WHERE new.entry_id = %(new)s
        """,
        versions,
    )
    db.execute("DROP TABLE same; RESET enable_nestloop")
