"""Which worker may take which batch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    """What a batch asks of a worker: things it must offer, and whether a GPU would help."""

    requires: tuple[str, ...] = ()
    gpu: bool = False


# Whether the worker `w` may take the batch `b`: it can, and no live one that can is better for it.
# One that has not failed it is better than one that has, and then for GPU work, one with a GPU.
SUITS = """
b.queued AND b.requires <@ w.offers AND NOT EXISTS (
    SELECT FROM store.workers better
    WHERE b.requires <@ better.offers AND better.alive_until > now()
        AND (better.name <> ALL (b.failed_on), b.gpu AND better.device <> 'cpu')
            > (w.name <> ALL (b.failed_on), b.gpu AND w.device <> 'cpu')
)
"""
