"""Human responses, by participant."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store.bulk import copy_numbers, read_numbers
from inductdb.store.database import Database
from inductdb.store.errors import InputError
from inductdb.store.importers.matching import SetIndex
from inductdb.store.importers.response_files import PARTICIPANTS, Layout, ResponseFile
from inductdb.store.importers.summary import Summary
from inductdb.store.participants import pseudonyms
from inductdb.store.progress import progress
from inductdb.store.reading.reader import Source, read_table
from inductdb.store.reading.table import header_key

KEY = ["position", "participant", "repeat"]
TYPES: dict[str, type] = {
    "position": np.int32,
    "participant": np.int64,
    "repeat": np.int32,
    "value": np.float64,
    "option": np.int16,
    "excluded": np.bool_,
}


@progress("Importing")
def import_responses(
    db: Database,
    sources: Source | list[Source],
    stimulus_set: str,
    *,
    participant: str | None = None,
    stimulus: str | None = None,
    value: str | None = None,
    exclude: str | None = None,
    options: Sequence[str] | None = None,
    graded: tuple[float, float] | None = None,
    reattach: bool = False,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store the responses that are new, under pseudonyms. No other column is kept.

    `participant`, `stimulus`, `value` and `exclude` name columns. `options` lists the codes of a
    choice's options in order. `graded` gives the ends of a scale from option 1 to option 2.
    With `reattach`, answers that are stored for a row which has since changed go to the new row.
    """
    if graded and not graded[0] < graded[1]:
        raise InputError("A graded scale needs its low end first, and then a higher end.")
    layout = Layout(participant, stimulus, value, exclude, options, graded)
    names = [participant] if participant else PARTICIPANTS
    anchors = "|".join(re.escape(header_key(name)) for name in names)
    left_out: Counter[str] = Counter()
    with db.transaction(rollback=dry_run):
        index = SetIndex(db, stimulus_set)
        tables = (
            read_table(source, anchors, sheet)
            for source in (sources if isinstance(sources, list) else [sources])
        )
        files = {
            (number, table.source): ResponseFile(table, index, layout, left_out).read()
            for number, table in enumerate(tables)
        }
        responses = pd.concat(files, names=["file", "source", "row"]).reset_index()
        if responses.empty:
            raise InputError("There is no answer to store. Check --stimulus and --value.")
        responses = _keyed(db, index, responses)
        removed = responses["participant"].isin(_removed(db, index))
        left_out["responses of removed participants"] = int(removed.sum())
        responses = responses[~removed]
        if index.entry.version > 1 and not reattach:
            behind = _left_behind(db, index, responses)
            left_out["responses to rows that have changed since (see --reattach)"] = int(
                behind.sum()
            )
            responses = responses[~behind]
        new, flagged = _merge(db, index, responses)
    left_out["responses that are stored already"] = len(responses) - len(new)
    included = new[~new["excluded"]]
    stored = {
        "responses": len(included),
        "participants": included["participant"].nunique(),
        "excluded responses": len(new) - len(included),
        "changed exclusions": flagged,
    }
    low, high, rows = (
        included["value"].min(),
        included["value"].max(),
        included["position"].nunique(),
    )
    notes = [
        f"They run from {low:g} to {high:g}, on {rows:,} of the set's {len(index.ids):,} rows."
    ]
    changed = bool(len(new) or flagged)
    return Summary(index.entry, changed, stored, dict(left_out), notes * bool(rows), dry_run)


def _keyed(db: Database, index: SetIndex, responses: pd.DataFrame) -> pd.DataFrame:
    """With pseudonyms and repeat numbers, in the order of the table's key."""
    codes, people = responses["participant"].factorize()
    hidden, ranks = np.unique(
        pseudonyms(db, index.entry.name, people.tolist()), return_inverse=True
    )
    responses = responses.assign(typed=responses["participant"], participant=hidden[ranks[codes]])
    cell = responses["position"].to_numpy() * len(hidden) + ranks[codes]
    order, places = np.argsort(cell, kind="stable"), np.arange(len(cell))
    # Within one file, a participant's further answers to a stimulus are repeats.
    first = np.diff([cell[order], responses["file"].to_numpy()[order]], prepend=-1).any(axis=0)
    return responses.take(order).assign(repeat=places - np.maximum.accumulate(places * first))


def _removed(db: Database, index: SetIndex) -> list[int]:
    query = "SELECT participant FROM store.removed_participants WHERE set_name = %s"
    return db.column(query, [index.entry.name])


def _left_behind(db: Database, index: SetIndex, given: pd.DataFrame) -> np.ndarray:
    """Which responses an earlier version has, under the same id but for another argument."""
    db.execute("SET LOCAL enable_nestloop = off")  # The planner may not have seen these rows yet.
    types = {name: TYPES[name] for name in (*KEY, "value")}
    earlier = read_numbers(
        db,
        types,
        """
        SELECT new.position, participant, repeat, value FROM store.set_rows new
        JOIN store.set_rows old ON old.id = new.id
            AND (old.argument_id, old.choice_id) IS DISTINCT FROM (new.argument_id, new.choice_id)
        JOIN store.set_responses r ON (r.entry_id, r.position) = (old.entry_id, old.position)
        WHERE new.entry_id = %s AND old.entry_id = ANY (ARRAY(
            SELECT id FROM store.entries WHERE (kind, name) = ('set', %s)
        ))
        """,
        [index.entry.id, index.entry.name],
    )
    db.execute("RESET enable_nestloop")
    keys, known = (pd.MultiIndex.from_frame(table[list(types)]) for table in (given, earlier))
    return np.asarray(keys.isin(known))


def _merge(db: Database, index: SetIndex, given: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Store what is new. Returns that, and the number of responses whose exclusion changed."""
    query = "SELECT * FROM store.set_responses WHERE entry_id = %s AND participant = ANY (%s)"
    stored = read_numbers(
        db, TYPES, query, [index.entry.id, given["participant"].unique().tolist()]
    )
    # Only people who are stored already, or are in two files, can have an answer twice.
    files = given.groupby("participant")["file"].agg(["min", "max"])
    seen = files.index[(files["min"] < files["max"]) | files.index.isin(stored["participant"])]
    again = given["participant"].isin(seen)
    both = pd.concat([stored.assign(file=-1), given[again]], ignore_index=True)
    repeats = both.groupby(KEY, sort=False)
    clash = both["value"] != repeats["value"].transform("first")
    if clash.any():
        row = both[clash].iloc[0]
        raise InputError(
            f"{row['source']}: participant {row['typed']!r} already has another answer to "
            f"{index.ids[row['position']]!r}. If they answered twice, put both rows in one file. "
            "To correct an answer, first run `inductdb remove participant --allow-return`."
        )
    # A file without a column of exclusions leaves them as they are.
    both = both.assign(was=both["excluded"], excluded=repeats["excluded"].transform("last"))
    firsts = both[repeats.cumcount() == 0]
    new = pd.concat([given[~again], firsts[firsts["file"] >= 0]]).fillna({"excluded": False})
    columns = {name: new[name].to_numpy(kind) for name, kind in TYPES.items()}
    entry = {"entry_id": np.full(len(new), index.entry.id, np.int32)}
    copy_numbers(db, "store.set_responses", entry | columns)
    old = firsts[firsts["file"] < 0]
    flagged = old[old["excluded"] != old["was"]]
    db.execute(
        "UPDATE store.set_responses SET excluded = NOT excluded"
        " FROM unnest(%s::int[], %s::bigint[], %s::int[]) AS f (p, who, n)"
        " WHERE (entry_id, position, participant, repeat) = (%s, p, who, n)",
        [*(flagged[name].tolist() for name in KEY), index.entry.id],
    )
    return new.astype({"excluded": bool}), len(flagged)
