"""Pseudonyms. A participant's own id never reaches the database."""

import hmac
import re
import secrets
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import PSEUDONYM_KEYS
from inductdb.store.language.names import tidy

SHOWN = re.compile("p[0-9a-f]{16}")
KNOWN = """
SELECT participant FROM store.set_responses
WHERE entry_id = ANY (ARRAY(SELECT id FROM store.entries WHERE (kind, name) = ('set', %(set)s)))
UNION SELECT participant FROM store.removed_participants WHERE set_name = %(set)s
"""


def pseudonyms(db: Database, set_name: str, ids: Sequence[str]) -> NDArray[np.int64]:
    """The HMAC of each id under the set's random key, cut to 64 bits. Hold the set's lock."""
    key = db.value(select(PSEUDONYM_KEYS.c.key).filter_by(set_name=set_name))
    if key is None:
        key = secrets.token_bytes(32)
        db.execute(insert(PSEUDONYM_KEYS).values(set_name=set_name, key=key))
    found = {id: _signed(hmac.digest(key, tidy(id).lower().encode(), "sha256")[:8]) for id in ids}
    # One of the set's own pseudonyms, as the views and exports show it, stands for itself.
    if shown := {id: _signed(bytes.fromhex(id[1:])) for id in found if SHOWN.fullmatch(id)}:
        known = set(db.column(KNOWN, {"set": set_name}))
        found |= {id: number for id, number in shown.items() if number in known}
    return np.array([found[id] for id in ids], np.int64)


def _signed(eight: bytes) -> int:
    return int.from_bytes(eight, signed=True)
