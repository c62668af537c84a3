"""Human responses, by participant."""

import csv
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities.cells import Scale, drop_unused_cells
from inductdb.store.entities.exclusions import answers_marked
from inductdb.store.entities.removed import note_returned
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import listing
from inductdb.store.formats.reader import Source
from inductdb.store.importers.answers.arrivals import Arrivals
from inductdb.store.importers.answers.factors import parse_factors
from inductdb.store.importers.answers.layout import Layout
from inductdb.store.importers.answers.merging import Added, add_responses
from inductdb.store.importers.answers.placing import placed
from inductdb.store.importers.answers.rows import answer_rows
from inductdb.store.importers.matching import Match, Versions
from inductdb.store.language.names import several
from inductdb.store.progress import progress

MOST_COLUMNS = 40
Texts = str | Sequence[str]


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
    factors: Texts | Mapping[str, object] = (),
    within: Texts = (),
    between: Texts = (),
    scale: Scale | None = None,
    missing: str | float | Sequence[str | float] = (),
    where: Texts = (),
    options: Texts | None = None,
    graded: Scale | None = None,
    relabel: bool = False,
    reattach: bool = False,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store the new responses to a `stimulus_set`, under pseudonyms.

    `sources` is a path or a DataFrame, or a list of them. `participant`, `stimulus`, `value` and
    `exclude` name columns, and `where` picks rows, as in `"phase=test"`. Reaction times and trial
    numbers are kept, and so are `factors`, each a column or a `"NAME=VALUE"`. No other column is.
    `within` and `between` name factors that vary within or between people, if the ids do not show.

    `scale` gives the ends of the ratings' scale, and `missing` the codes for no answer. `options`
    lists a choice's codes or a scale's labels in order, as in `"f,j"`. `graded` gives the ends of
    a scale from option 1 to option 2. `relabel` corrects stored answers' levels or scale.

    Answers go to the version of the set that was shown. Where a file does not say, and it matters,
    the version must be named, as `study@1`. With `reattach` they go to the named or newest version
    by id alone, which is for rows that were only corrected. `sheet` picks a worksheet, and
    `dry_run` stores nothing. Returns what was stored.
    """
    layout = Layout(
        participant,
        stimulus,
        value,
        exclude,
        options=_codes(options) if options and isinstance(options, str) else options,
        graded=graded,
        scale=scale,
        missing=[str(code) for code in np.atleast_1d(np.array(missing, object))],
        where=several(where),
        factors=parse_factors(factors),
        within=several(within),
        between=several(between),
        relabel=relabel,
    )
    left_out: Counter[str] = Counter()
    with db.transaction(rollback=dry_run):
        versions = Versions(db, stimulus_set)
        name, matches = versions.named.entry.name, list[Match]()
        for source in sources if isinstance(sources, list) else [sources]:
            table = answer_rows(source, sheet, layout, versions.has_id, left_out)
            ids = layout.stimulus_column(table)
            matches += (versions.by_id_alone if reattach else versions.by_mark)(table, ids)
        arrivals = Arrivals(db, versions, matches, layout, left_out)
        given, behind = arrivals.given, 0
        if len(versions.entries) > 1 and not reattach:
            given, behind = placed(db, versions, matches, given)
        people = given["participant"].unique().tolist()
        added = add_responses(db, versions, given, reattach)
        if not given["new"].all():
            drop_unused_cells(db, name)
        note_returned(db, name, people)
        passed = given["participant"][given["passed"]].unique().tolist()
        still_out = passed and answers_marked(db, versions.entries, passed, excluded=True)
    left_out["responses to rows that have changed since (see --reattach)"] = behind
    left_out["responses that are stored already"] = len(given) - len(added.new) - behind
    unused = arrivals.unused_columns()
    left_out[f"other columns ({listing(unused, MOST_COLUMNS)})"] = len(unused)
    summary = _summary(versions, matches, added.new, added.marks)
    summary.stored["stored responses with new details"] = arrivals.annotated
    summary.stored["stored responses moved to another person"] = arrivals.moved
    summary.changed |= bool(arrivals.annotated or arrivals.moved)
    summary.notes += [*arrivals.notes, *_on_excluded(added)]
    if still_out:
        summary.notes.append("A false in this file lifts no exclusion, unless --exclude names it.")
    return replace(summary, left_out=dict(left_out), dry_run=dry_run)


def _on_excluded(added: Added) -> Iterator[str]:
    """What became of people who were, or are now, excluded as a whole."""
    elsewhere = "People whose answers to the rows of other versions"
    if added.out_elsewhere:
        yield f"{elsewhere} are excluded too, as all their others are: {added.out_elsewhere:,}."
    if added.back_elsewhere:
        yield f"{elsewhere} count again too, as all their others do: {added.back_elsewhere:,}."
    theirs = added.new[added.new["participant"].isin(added.excluded_people)]
    out = int(theirs["excluded"].astype(bool).sum())
    if out:
        yield (
            f"{out:,} responses are excluded with their people. `inductdb exclude ID --lift` lets "
            "all of a person's answers count, or with --factor, some."
        )
    if counted := len(theirs) - out:
        yield f"{counted:,} responses of excluded people count, as the file says false for them."


def _codes(typed: str) -> list[str]:
    """One that has a comma is in double quotes."""
    return next(csv.reader([typed], skipinitialspace=True))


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
    if repeated := int((included["repeat"] > 0).sum()):
        notes.append(f"{repeated:,} are a person's further answers to the same stimulus.")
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
