"""Opening a stored space as the kind that it is."""

from sqlalchemy import select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import MATRICES, SPACES
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.norms import NormsSpace
from inductdb.store.entities.spaces.similarities import SimilaritySpace
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.spaces.verifier import VerifierSpace

KINDS = {space.kind: space for space in (NormsSpace, SimilaritySpace, VerifierSpace)}


def open_space(db: Database, name: str | None = None) -> Space:
    """The space by that name, or without a name the store's default."""
    entry = catalogue.find(db, "space", name)
    query = select(SPACES, MATRICES.c.kind, MATRICES.c.digest).join(MATRICES)
    row = db.row(query.where(SPACES.c.entry_id == entry.id))
    return KINDS[row.kind](db, entry, row.matrix_id, row.digest, row.scale, row.threshold)


def all_spaces(db: Database) -> list[Space]:
    """The newest version of each, in the order that they were stored."""
    return [open_space(db, entry.pinned_name) for entry in catalogue.newest(db, "space")]
