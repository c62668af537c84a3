"""Stored norms as a completion or a verifier learns from them."""

from collections.abc import Sequence

from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InputError
from inductdb.store.language.names import fold
from inductdb.workers.backends.neural.lessons import Norms


def require_norms(spaces: Sequence[Space], learner: str) -> None:
    for space in spaces:
        if not space.can_teach:
            raise InputError(f"{space.entry.name} holds no norms. Choose spaces that do.")
        space.require_probabilities(learner)


def read_norms(spaces: Sequence[Space], learner: str) -> list[Norms]:
    """Each space's chances, with its items in their display forms. `learner` is for messages."""
    require_norms(spaces, learner)
    return [_read(space) for space in spaces]


def _read(space: Space) -> Norms:
    items = space.items()
    shown = space.forms[space.forms["form"] == "display"].set_index("item")["text"].map(fold)
    values = space.probabilities(space.values(items))
    listed = bool(((values == 0) | (values == 1)).all())
    return Norms([shown.get(item, item) for item in items], space.features, values, listed)
