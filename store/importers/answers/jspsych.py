"""What jsPsych saves beside plain answers: pages of questions, and trials that ask nothing."""

import json
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from inductdb.store.arrays import Mask
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.answers.layout import Layout
from inductdb.store.importers.answers.qualtrics import IsId


def is_jspsych(table: Table) -> bool:
    return table.find("trial type") is not None


def counts_from_zero(table: Table, column: int) -> Mask:
    """The rows in which the first option is 0, as it is with buttons and Likert scales."""
    if table.keys[column] == "buttonpressed":
        return np.ones(len(table), bool)
    plug_ins = table.text(table.find("trial type")).str.contains("button-response|survey-likert")
    return np.asarray(plug_ins & (table.keys[column] == "response"))


def with_pages_unpacked(table: Table, layout: Layout, is_id: IsId) -> Table:
    """A survey's answers are a JSON object. A question that is named for an id gets a row.

    Any other is the trial's answer if it stands alone, and a column if an option names it.
    """
    packed = [
        column
        for column in range(len(table.keys))
        if table.keys[column] in ("response", "responses", "value", header_key(layout.value or "-"))
        and table.text(column).str.startswith("{").any()
    ]
    if not packed:
        return table
    source = packed[0]
    pages = [_page(cell) for cell in table.text(source)]
    names = pd.Series(sorted({name for page in pages for name in page}), dtype="str")
    questions = set(names[is_id(names)])
    for name in filter(None, [*layout.factors, layout.participant, layout.value]):
        asked = [key for key in names if header_key(key) == header_key(name)]
        if asked and table.find(name) is None:
            table = table.with_column(name, pd.Series([page.get(asked[0], "") for page in pages]))
    if layout.stimulus_column(table) is None or (questions and table.find("id") is None):
        table = table.with_column("id", table.text(layout.stimulus_column(table)))
    if table.keys[source] == "responses" and table.find("response") is None:
        table = table.with_column("response", table.text(None))
    stimulus = layout.stimulus_column(table) or 0
    is_old = table.keys[source] == "responses" and header_key(layout.value or "") != "responses"
    target = table.require("response") if is_old else source

    rows: list[tuple[object, ...]] = []
    for row, (page, id, cell) in enumerate(
        zip(pages, table.text(stimulus), table.text(target), strict=True)
    ):
        answers = [(row, name, answer) for name, answer in page.items() if name in questions]
        rows += answers or [(row, id, *page.values()) if len(page) == 1 else (row, id, cell)]
    unpacked = pd.DataFrame(rows, columns=["row", "id", "answer"])
    table = table.take(unpacked["row"].to_numpy())
    return table.with_cells(stimulus, unpacked["id"]).with_cells(target, unpacked["answer"])


def _page(cell: str) -> dict[str, str]:
    try:
        page = json.loads(cell) if cell.startswith("{") else {}
    except ValueError:
        return {}
    return {name: _text(answer) for name, answer in page.items()}


def _text(answer: Any) -> str:
    if isinstance(answer, list):
        return "; ".join(map(_text, answer))
    return "" if answer is None else str(answer).strip()


def without_other_trials(
    table: Table, layout: Layout, is_id: IsId, left_out: Counter[str]
) -> Table:
    """Leave out instructions and the like. What may be a mistyped id stays, to be refused."""
    if not is_jspsych(table) or (column := layout.stimulus_column(table)) is None:
        return table
    ids, plug_ins = table.text(column), table.text(table.find("trial type"))
    if not (known := is_id(ids)).any():
        return table
    is_text = ~ids.str.fullmatch(r"[\w.-]*") | (table.keys[column] == "stimulus")
    unanswered = ~table.text(table.find("response")).str.contains(r"^\W?\d")
    other_kind = ~plug_ins.isin(plug_ins[known]) & (unanswered | is_text)
    other = ~known & (ids != "") & (other_kind | ids.str.contains(r"[\s<]|^\W+$"))
    left_out["rows without a stimulus"] += int(other.sum())
    return table.where(~other)
