"""Human responses, by participant."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.db.database import Database
from inductdb.store.entities.exclusions import excluded_answers
from inductdb.store.entities.participants import pseudonyms
from inductdb.store.entities.removed import barred, note_returned
from inductdb.store.entities.responses import stored_responses
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import header_key
from inductdb.store.importers.matching import Match, Versions
from inductdb.store.importers.merging import KEY, add_responses
from inductdb.store.importers.response_files import PARTICIPANTS, Layout, ResponseFile, data_rows
from inductdb.store.importers.set_index import SetIndex
from inductdb.store.progress import progress

ANSWER = [*KEY, "value"]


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
    options: str | Sequence[str] | None = None,
    graded: tuple[float, float] | None = None,
    reattach: bool = False,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store the new responses to a `stimulus_set`, under pseudonyms. No other column is kept.

    `sources` is a path or a DataFrame, or a list of them. `participant`, `stimulus`, `value` and
    `exclude` name columns. `options` lists the codes of a choice's options in order, as in
    `"f,j"`. `graded` gives the ends of a scale from option 1 to option 2.

    Answers go to the version of the set that was shown. Where a file does not say, and it matters,
    the version must be named, as `study@1`. With `reattach` they go to the named or newest version
    by id alone, which is for rows that were only corrected. `sheet` picks a worksheet, and
    `dry_run` stores nothing. Returns what was stored.
    """
    if graded and not graded[0] < graded[1]:
        raise InputError("A graded scale needs its low end first, and then a higher end.")
    codes = options.split(",") if options and isinstance(options, str) else options
    layout = Layout(participant, stimulus, value, exclude, codes, graded)
    names = [participant] if participant else PARTICIPANTS
    anchors = "|".join(re.escape(header_key(name)) for name in names)
    left_out: Counter[str] = Counter()
    with db.transaction(rollback=dry_run):
        versions = Versions(db, stimulus_set)
        matches: list[Match] = []
        for source in sources if isinstance(sources, list) else [sources]:
            table = data_rows(read_table(source, anchors, sheet), layout, left_out)
            ids = layout.stimulus_column(table)
            matches += (versions.by_id_alone if reattach else versions.by_mark)(table, ids)
        given = _read(matches, layout, left_out)
        given = _keyed(db, versions.named.entry.name, given)
        removed = given["participant"].isin(barred(db, versions.named.entry.name))
        left_out["responses of removed participants"] = int(removed.sum())
        given = given[~removed]
        behind = 0
        if len(versions.entries) > 1 and not reattach:
            given, behind = _placed(db, versions, matches, given)
        added = [
            add_responses(db, versions, versions.indexes[entry_id], part, reattach)
            for entry_id, part in given.groupby("entry")
        ]
        note_returned(db, versions.named.entry.name, given["participant"].unique().tolist())
        passed = given["participant"][given["passed"]].unique().tolist()
        still_out = passed and excluded_answers(db, versions.entries, passed)
    new = pd.concat([responses for responses, _ in added] or [given])
    left_out["responses to rows that have changed since (see --reattach)"] = behind
    left_out["responses that are stored already"] = len(given) - len(new) - behind
    marks = [mark for _, changed in added for mark in changed]
    summary = _summary(versions, matches, new, marks)
    if still_out:
        summary.notes.append("A false in this file lifts no exclusion, unless --exclude names it.")
    return replace(summary, left_out=dict(left_out), dry_run=dry_run)


def _read(matches: list[Match], layout: Layout, left_out: Counter[str]) -> pd.DataFrame:
    """All the answers, each with the number of its `file` and the `entry` that it goes into."""
    parts = [
        ResponseFile(match.table, match.index, layout, left_out)
        .read()
        .assign(file=number, source=match.table.source, entry=match.index.entry.id)
        for number, match in enumerate(matches)
    ]
    if not sum(map(len, parts)):
        raise InputError("There is no answer to store. Check --stimulus and --value.")
    return pd.concat(parts, ignore_index=True)


def _keyed(db: Database, set_name: str, responses: pd.DataFrame) -> pd.DataFrame:
    """With pseudonyms and repeat numbers, in the order of the table's key."""
    codes, people = responses["participant"].factorize()
    hidden, ranks = np.unique(pseudonyms(db, set_name, people.tolist()), return_inverse=True)
    responses = responses.assign(typed=responses["participant"], participant=hidden[ranks[codes]])
    cell = responses["position"].to_numpy() * len(hidden) + ranks[codes]
    order = np.argsort(cell, kind="stable")
    ordered = responses.take(order)
    # Within one file, a participant's further answers to a stimulus are repeats.
    is_first = np.append(True, (np.diff(cell[order]) != 0) | (np.diff(ordered["file"]) != 0))
    places = np.arange(len(ordered))
    place_of_first = np.maximum.accumulate(np.where(is_first, places, 0))
    return ordered.assign(repeat=places - place_of_first)


def _placed(
    db: Database, versions: Versions, matches: list[Match], given: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """Check answers that do not say what was shown. Returns all, and how many were moved.

    One that is stored already, under the same id but for another argument, stays where it is.
    """
    people = given["participant"].unique().tolist()

    @cache
    def keys_of(entry_id: int) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(stored_responses(db, entry_id, people)[ANSWER])

    def is_in(index: SetIndex, answers: pd.DataFrame) -> NDArray[np.bool_]:
        return np.asarray(pd.MultiIndex.from_frame(answers[ANSWER]).isin(keys_of(index.entry.id)))

    given, moved = given.copy(), 0
    for number, answers in given.groupby("file"):
        match = matches[number]
        if match.marked:
            continue
        for other in versions.indexes.values():
            there = match.index.changed_from(other)[answers["position"]]
            if not (there >= 0).any():
                continue
            found = is_in(other, answers.assign(position=there)) & ~is_in(match.index, answers)
            given.loc[answers.index[found], ["entry", "position"]] = np.column_stack(
                [np.full(found.sum(), other.entry.id), there[found]]
            )
            answers, moved = answers[~found], moved + int(found.sum())
        if any((match.index.changed_from(rival) >= 0).any() for rival in match.rivals):
            match.refuse_ambiguous(answers["position"].to_numpy()[~is_in(match.index, answers)])
    return given, moved


def _summary(
    versions: Versions, matches: list[Match], new: pd.DataFrame, marks: list[bool]
) -> Summary:
    included, notes = new[~new["excluded"].astype(bool)], []
    stored = {
        "responses": len(included),
        "participants": included["participant"].nunique(),
        "excluded responses": len(new) - len(included),
        "changed exclusions": len(marks),
    }
    if lifted := marks.count(False):
        notes.append(
            f"{lifted:,} responses are no longer excluded, as the file says false for them."
        )
    for entry_id, values in included.groupby("entry"):
        index = versions.indexes[entry_id]
        notes.append(
            f"They run from {values['value'].min():g} to {values['value'].max():g}, on "
            f"{values['position'].nunique():,} of the {len(index.ids):,} rows of "
            f"{index.entry.pinned_name}."
        )
        if versions.after(index.entry):
            notes.append("Later versions have them only on the rows that they share with it.")
    entry = max((match.index.entry for match in matches), key=lambda entry: entry.version)
    return Summary(entry, bool(len(new) or marks), stored, notes=notes)
