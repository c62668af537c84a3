"""Arguments to and from the four texts that the table `arguments` keeps, and that digests cover.

A folded name has no tab, so tabs separate the premises. Negative ones come last, as `not cow`.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inductdb.store.db.schema import ARGUMENT_FIELDS, ARGUMENT_LINES
from inductdb.store.language.arguments import NO_PREMISE, TASKS, Arguments, as_text
from inductdb.store.language.premises import NOT

SEPARATOR = "\t"
# In SQL: many arguments as one text for `decode_lines`, and a row for each name in an argument.
ALL_LINES = f"string_agg({ARGUMENT_LINES}, E'\\n')"
EACH_NAME = (
    f"string_to_table(conclusion || replace('{SEPARATOR}' || premises, '{SEPARATOR}{NOT}', "
    f"'{SEPARATOR}'), '{SEPARATOR}')"
)


def encode(arguments: Arguments) -> pd.DataFrame:
    """A column of text for each field. Equal arguments, and only those, have equal rows."""
    plain = arguments.names
    names = pa.array([*plain, *(NOT + name for name in plain)], pa.large_string())
    listed = np.hstack([arguments.premises, arguments.negatives + len(plain)])
    filled = np.hstack([arguments.premises, arguments.negatives]) != NO_PREMISE
    ends = (arguments.counts() + arguments.negative_counts()).cumsum()
    lists = pa.LargeListArray.from_arrays(np.append(0, ends), names.take(listed[filled]))
    columns = {
        "task": pa.array(TASKS, pa.large_string()).take(arguments.similarity.astype(np.int8)),
        "premises": pc.binary_join(lists, pa.scalar(SEPARATOR, pa.large_string())),
        "conclusion": names.take(arguments.conclusion),
        "property": pa.array(arguments.properties, pa.large_string()).take(arguments.property),
    }
    return pd.DataFrame({field: column.to_pandas() for field, column in columns.items()})


def decode(texts: pd.DataFrame) -> Arguments:
    premises = pc.split_pattern(as_text(texts["premises"]), SEPARATOR)
    similarity = texts["task"] == "similarity"
    return Arguments.from_columns(premises, texts["conclusion"], texts["property"], similarity)


def decode_lines(lines: str | None) -> Arguments:
    cells = pc.split_pattern(pa.array([lines], pa.large_string()), "\n").flatten()
    texts = {
        field: cells.take(np.arange(place, len(cells), len(ARGUMENT_FIELDS))).to_pandas()
        for place, field in enumerate(ARGUMENT_FIELDS)
    }
    return decode(pd.DataFrame(texts))
