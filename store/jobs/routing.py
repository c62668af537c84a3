"""Which worker may take which batch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    """What a batch asks of a worker: things it must offer, and whether a GPU would help."""

    requires: tuple[str, ...] = ()
    gpu: bool = False


# Whether the worker `w` may take the batch `b`. GPU work falls to a CPU only if no GPU can do it.
SUITS = """
b.queued AND b.requires <@ w.offers AND (NOT b.gpu OR w.device <> 'cpu' OR NOT EXISTS (
    SELECT FROM store.workers better
    WHERE better.device <> 'cpu' AND b.requires <@ better.offers AND better.alive_until > now()
))
"""
