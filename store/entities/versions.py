"""What follows a row from one version of a set to another.

Two versions have the same row where the id and the argument are both the same. What is known about
a row reaches every later version that has it, however many versions between them lack it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from inductdb.store.db.bulk import joining_many_rows, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry

SAME_ROWS = """
CREATE TEMP TABLE same AS
SELECT old.entry_id, old.position, new.position AS new_position
FROM store.set_rows new
JOIN store.set_rows old ON old.id = new.id
    AND coalesce(old.argument_id, -old.choice_id) = coalesce(new.argument_id, -new.choice_id)
WHERE new.entry_id = %s AND old.entry_id = ANY (%s)
"""
RESPONSES = """
INSERT INTO store.set_responses
    (entry_id, position, participant, repeat, value, option, excluded, cell, rt, trial)
SELECT DISTINCT ON (new_position, participant, repeat)
    %(target)s, new_position, participant, repeat, value, option, excluded, cell, rt, trial
FROM same JOIN store.set_responses USING (entry_id, position)
WHERE %(people)s::bigint[] IS NULL OR participant = ANY (%(people)s)
ORDER BY new_position, participant, repeat, entry_id DESC
ON CONFLICT DO NOTHING
"""


@contextmanager
def same_rows(db: Database, target: Entry, sources: Sequence[Entry]) -> Iterator[None]:
    """In the block, the table `same` pairs the sources' rows with the target's `new_position`."""
    with joining_many_rows(db):
        db.execute(SAME_ROWS, [target.id, [source.id for source in sources]])
        db.execute("ANALYZE same")
        yield
        db.execute("DROP TABLE same")


def carry_responses(db: Database, target: Entry, participants: list[int] | None = None) -> int:
    """Inside `same_rows`, give the target the responses that it lacks. Returns their number."""
    return db.execute(RESPONSES, {"target": target.id, "people": participants}).rowcount


def later_positions(db: Database, entry: Entry, later: Entry) -> pd.Series:
    """From each position whose row a later version has too, to its position there."""
    types: dict[str, type] = {"position": np.int32, "new_position": np.int32}
    with same_rows(db, later, [entry]):
        return read_numbers(db, types, "TABLE same").set_index("position")["new_position"]
