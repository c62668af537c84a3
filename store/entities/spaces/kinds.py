"""Opening a stored space as the kind that it is."""

from sqlalchemy import select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import MATRICES, SPACES
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.completion import CompletionSpace
from inductdb.store.entities.spaces.joined import AnyWordJoinedSpace, JoinedSpace
from inductdb.store.entities.spaces.norms import NormsSpace
from inductdb.store.entities.spaces.similarities import SimilaritySpace
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.spaces.vectors import EncoderSpace, VectorsSpace
from inductdb.store.entities.spaces.verifier import VerifierSpace

KINDS = {
    space.kind: space
    for space in (
        NormsSpace,
        SimilaritySpace,
        VectorsSpace,
        JoinedSpace,
        VerifierSpace,
        CompletionSpace,
        EncoderSpace,
        AnyWordJoinedSpace,
    )
}


def open_space(db: Database, name: str | None = None) -> Space:
    """The space by that name, or without a name the store's default."""
    entry = catalogue.find(db, "space", name)
    query = select(SPACES, MATRICES.c.kind, MATRICES.c.digest).join(MATRICES)
    row = db.row(query.where(SPACES.c.entry_id == entry.id))
    stored = row.matrix_id, row.digest, row.scale, row.threshold
    return KINDS[row.kind](db, entry, *stored, open_other=open_space)


def all_spaces(db: Database) -> list[Space]:
    """The newest version of each, in the order that they were stored."""
    return [open_space(db, entry.pinned_name) for entry in catalogue.newest(db, "space")]


def space_for_any_word(db: Database) -> Space | None:
    """Of the spaces that take any word, the last made. Those with worded features come first."""
    spaces = [space for space in all_spaces(db) if space.any_word]
    return max(spaces, key=lambda space: (space.worded.all(), space.matrix_id), default=None)


def how_to_score_any_word(db: Database) -> str:
    """What to tell someone whose word a space lacks."""
    if space := space_for_any_word(db):
        return (
            f"The space {space.entry.name} takes any word, as in overlap:space={space.entry.name}"
        )
    return "`inductdb train completion` makes a space that takes any word"
