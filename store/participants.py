"""Pseudonyms. A participant's own id never reaches the database."""

import hmac
import secrets
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from inductdb.store.database import Database
from inductdb.store.names import tidy


def pseudonyms(db: Database, set_name: str, ids: Iterable[str]) -> NDArray[np.int64]:
    """The HMAC of each id under the set's random key, cut to 64 bits. Hold the set's lock."""
    key = db.value("SELECT key FROM store.pseudonym_keys WHERE set_name = %s", [set_name])
    if key is None:
        key = secrets.token_bytes(32)
        db.execute("INSERT INTO store.pseudonym_keys VALUES (%s, %b)", [set_name, key])
    digests = (hmac.digest(key, tidy(id).lower().encode(), "sha256")[:8] for id in ids)
    return np.frombuffer(b"".join(digests), ">i8").astype(np.int64)
