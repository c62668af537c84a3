"""From a response file to the rows of it that hold answers."""

import re
from collections import Counter, defaultdict

import numpy as np

from inductdb.store.errors import InputError, listing
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.answers import jspsych, qualtrics
from inductdb.store.importers.answers.layout import PARTICIPANTS, Layout
from inductdb.store.importers.answers.qualtrics import IsId
from inductdb.store.importers.answers.values import code
from inductdb.store.importers.matrices import TOTALS
from inductdb.store.language.names import fold
from inductdb.store.progress import log


def answer_rows(
    source: Source, sheet: str | None, layout: Layout, is_id: IsId, left_out: Counter[str]
) -> Table:
    names = [layout.participant] if layout.participant else PARTICIPANTS
    anchors = "|".join(re.escape(header_key(name)) for name in (*names, "V1"))
    table = qualtrics.real_responses(read_table(source, anchors, sheet), is_id, left_out)
    table = jspsych.with_pages_unpacked(table, layout, is_id)
    totals = table.mapped(layout.participant_column(table) or 0, fold).isin(TOTALS)
    if layout.participant_column(table) is None:
        totals &= ~is_id(table.text(0))
    left_out["rows of totals"] += int(totals.sum())
    table = _with_levels_filled(table.where(~totals), layout, is_id)
    table = _selected(table, layout, left_out)
    return jspsych.without_other_trials(table, layout, is_id, left_out)


def _with_levels_filled(table: Table, layout: Layout, is_id: IsId) -> Table:
    """A level that is written once for a person, on a first row or a form, holds for all."""
    stimulus = layout.stimulus_column(table)
    for name, constant in layout.factors.items():
        if constant or stimulus is None or (column := table.find(name)) is None:
            continue
        if not (blank := table.is_missing(column)).any():
            continue
        people, levels = (
            table.text(layout.participant_column(table)),
            table.text(column).mask(blank),
        )
        apart = ~is_id(table.text(stimulus)) | ~people.duplicated()
        if (blank | apart).all() and levels.groupby(people).nunique().max() == 1:
            table = table.with_cells(column, levels.groupby(people).transform("first").fillna(""))
    return table


def _selected(table: Table, layout: Layout, left_out: Counter[str]) -> Table:
    """The rows that `--where` keeps. Of several values for one column, any will do."""
    values: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for condition in layout.where:
        if not (match := re.fullmatch(r"(.+?)(!?)=(.*)", condition, re.DOTALL)):
            raise InputError(f"Write --where as COLUMN=VALUE or COLUMN!=VALUE, not {condition!r}.")
        values[table.require(match[1], fix="Check --where."), not match[2]].append(code(match[3]))
    keep = np.ones(len(table), bool)
    for (column, equal), wanted in values.items():
        keep &= table.mapped(column, code).isin(wanted).to_numpy() == equal
        if len(table) and not keep.any():
            found = listing(map(repr, table.text(column).unique()))
            log.info(
                "--where keeps no row of %s. Its %s has: %s.",
                table.source,
                table.headers[column],
                found,
            )
            break
    left_out["rows that --where leaves out"] += int((~keep).sum())
    return table.where(keep)
