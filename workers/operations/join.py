"""Joining spaces side by side."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.joined import AnyWordJoinedSpace, JoinedSpace, side_by_side
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.space import Part, Space
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.errors import InputError, listing
from inductdb.store.language.names import feature_text, several
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors

# Spaces that take any word are measured on these, so that a join never depends on what was scored.
SAMPLE = "apple bus chair dog drum hammer kettle robin rose salmon shirt spider".split()


@progress("Joining")
def join(db: Database, spaces: Sequence[str], name: str, *, device: str | None = None) -> Summary:
    """Store several `spaces` side by side as the space `name`, with each counting the same.

    It has the items that all of them have, and so takes any word if each does. `device` is cpu,
    cuda or cuda:N. Returns what was stored.
    """
    catalogue.check_name(name)
    chosen = _open(db, spaces, name)
    features = _features(chosen)
    closed = [space for space in chosen if not space.any_word]
    items = _shared_items(closed, len(features)) if closed else SAMPLE
    own_names = [(space, Part(space, 1).own_names(items)) for space in chosen]
    ensure_vectors(db, [need for need in own_names if need[0].any_word], Machine(device))
    parts = [Part(space, _factor(space, names, len(chosen))) for space, names in own_names]
    recipe: dict[str, Any] = {
        "parts": [space.entry.pinned_name for space in chosen],
        "digests": [space.entry.digest for space in chosen],
        "factors": [part.factor for part in parts],
    }
    with db.transaction():
        if closed:
            values = side_by_side(parts, items)
            matrix_id = add_matrix(db, JoinedSpace.kind, features, items, values, recipe)
        else:
            recipe["words"] = sorted({word for space in chosen for word in space.details["words"]})
            matrix_id = add_matrix(db, AnyWordJoinedSpace.kind, features, details=recipe)
        forms = closed[0].forms[closed[0].forms["item"].isin(items)] if closed else None
        details, sources = {"parts": recipe["parts"]}, [space.entry.id for space in chosen]
        entry, new = add_space(db, name, matrix_id, 1, 0.5, details, forms, sources=sources)
    stored = {"items": len(items) if closed else 0, "features": len(features)}
    lacking = len(closed[0].items()) - len(items) if closed else 0
    left_out = {f"items of {(closed or chosen)[0].entry.name} that another lacks": lacking}
    return Summary(entry, new, stored, left_out, [RESCORE] if new and entry.version > 1 else [])


def _open(db: Database, names: Sequence[str], joined: str) -> list[Space]:
    """In the order of their names, so that the order in which they were given changes nothing."""
    opened = (open_space(db, name) for name in several(names))
    spaces = {space.entry.pinned_name: space for space in opened}
    if len(spaces) < 2:
        raise InputError("Name at least two spaces to join.")
    for space in spaces.values():
        if not space.has_features:
            raise InputError(f"{space.entry.name} holds {space.kind}, and has no features to join.")
        if space.entry.name == joined:
            raise InputError(f"{joined} is one of the parts. Give the joined space another name.")
    return [spaces[name] for name in sorted(spaces)]


def _features(spaces: list[Space]) -> list[str]:
    """A repeated name gets a suffix such as `.1`, which sentences and explanations leave out."""
    seen: Counter[str] = Counter()
    features = []
    for text in (feature_text(feature) for space in spaces for feature in space.features):
        features.append(f"{text}.{seen[text]}" if seen[text] else text)
        seen[text] += 1
    return features


def _shared_items(spaces: list[Space], width: int) -> list[str]:
    """The first space's items that each other has too, by any of its names."""
    others = [space.vocabulary() for space in spaces[1:]]
    items = [item for item in spaces[0].items() if all(other.get(item) for other in others)]
    if not items:
        raise InputError(f"No item is in all of {listing(s.entry.name for s in spaces)}.")
    if len(items) * width > limits.MATRIX_CELLS:
        raise InputError(
            f"That makes a matrix of {len(items):,} by {width:,}, which is over the limit of "
            f"{limits.MATRIX_CELLS:,} cells. Join spaces with fewer items or features."
        )
    return items


def _factor(space: Space, items: list[str], parts: int) -> float:
    """What brings these items' mean squared length to an equal share of 1."""
    values = space.values(items)
    if not values.any():
        raise InputError(f"{space.entry.name} has no features for the items that all share.")
    return float(f"{(parts * np.vecdot(values, values).mean()) ** -0.5:.4g}")
