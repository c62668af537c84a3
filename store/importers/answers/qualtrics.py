"""What Qualtrics adds to a table: rows under the header, and responses that nobody gave."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from inductdb.store.arrays import Mask
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.answers.layout import PARTICIPANTS
from inductdb.store.language.names import fold

IMPORT_ID = re.compile(r"""\{["']ImportId["']: ?["']([^"']*)""")
RESPONSE_ID = r"R_\w+"
TEST_WORDS = "preview|test|spam|synthetic|vorschau|aperçu|vista previa|prueba|anteprima|voorbeeld"
TEST_FLAGS = 1 | 2 | 8 | 256
"""A status is a sum of flags. These are preview, test, spam and synthetic."""
IsId = Callable[[pd.Series], Mask]


def is_qualtrics(table: Table) -> bool:
    return table.find("response id") is not None


def real_responses(table: Table, is_id: IsId, left_out: Counter[str]) -> Table:
    """Any other table comes back as it is."""
    table = _without_import_ids(_with_legacy_names(table), is_id)
    if (column := table.find("response id")) is None:
        return table
    # The questions' wording, in any language, is the one row at the top that has no response's id.
    own = table.text(column).str.fullmatch(RESPONSE_ID).to_numpy()
    wording = (np.arange(len(table)) == 0) & ~own & own[1:].all() & (len(table) > 1)
    table = table.where(~wording & (table.mapped(column, header_key) != "responseid"))
    test = table.mapped(table.find("status"), _status) == "test"
    test |= table.mapped(table.find("distribution channel"), fold).isin(["preview", "test"])
    left_out["preview, test or spam rows"] += int(test.sum())
    return table.where(~test)


def _status(cell: str) -> str:
    code = re.fullmatch(r"(\d{1,4})([.,]0+)?", cell)
    is_test = int(code[1]) & TEST_FLAGS if code else re.search(TEST_WORDS, cell.lower())
    return "test" if is_test else "real"


def _with_legacy_names(table: Table) -> Table:
    """The old format heads its own columns V1, V2, ..., and names them in the next row."""
    if not (numbered := table.matching(r"v\d+")):
        return table
    names = {column: table.columns[column][0].as_py() for column in numbered}
    if not {*map(header_key, names.values())} & {*map(header_key, PARTICIPANTS)}:
        return table
    headers = [names.get(column, header) for column, header in enumerate(table.headers)]
    return replace(table, headers=headers).where(np.arange(len(table)) > 0)


def _without_import_ids(table: Table, is_id: IsId) -> Table:
    for row in range(min(2, len(table))):
        found = [IMPORT_ID.match(cells[row].as_py()) for cells in table.columns]
        if any(found):
            break
    else:
        return table
    column = next(column for column, match in enumerate(found) if match)
    added = table.text(column).str.contains("ImportId").to_numpy(copy=True)
    if row:  # The wording is just above. Exports that were pasted together have both again.
        added[:-1] |= added[1:]
    headers = _recoded(table, [match[1] if match else "" for match in found], is_id)
    return replace(table, headers=headers).where(~added)


def _recoded(table: Table, import_ids: list[str], is_id: IsId) -> list[str]:
    """A matrix's headers count its rows, and its import ids keep the numbers that they once had."""
    headers = pd.Series(table.headers, dtype="str")
    question = headers.str.extract(r"(.+)_\d+$")[0]
    row = pd.Series(import_ids, dtype="str").str.extract(r"^QID\d+(_\d+)$")[0]
    both = pd.DataFrame({"header": headers, "other": question + row}).dropna()
    for _, names in both.groupby(question):
        ours, theirs = is_id(names["header"]), is_id(names["other"])
        if len(names) == 1 or (names["header"] == names["other"])[ours | theirs].all():
            continue
        if theirs.all() and not ours.all():
            headers[names.index] = names["other"]
        elif theirs.sum() >= ours.sum() and theirs.any():
            raise InputError(
                f"In {table.source} the columns {listing(names['header'])} have the import ids of "
                f"{listing(names['other'])}, and the set's ids could mean either. Name each column "
                "for its stimulus, and delete the row of import ids."
            )
    return list(headers)
