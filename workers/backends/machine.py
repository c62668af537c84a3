"""What this machine can compute with."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from inductdb.store.errors import InductDBError
from inductdb.store.jobs.leases import LeaseLost
from inductdb.store.settings import settings

if TYPE_CHECKING:
    from inductdb.workers.backends.neural.hardware import Hardware


def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_torch(work: str = "This") -> None:
    if not has_torch():
        raise InductDBError(
            f"{work} needs torch and transformers. In InductDB's folder, run: "
            'pip install ".[neural]"'
        )


@dataclass
class Machine:
    """Loads torch only when something asks for `hardware`."""

    device: str | None = None
    batch_id: int | None = None
    abandoned: threading.Event = field(default_factory=threading.Event)
    """Set once the batch in hand is cancelled or lost, so that long work can stop early."""

    def check(self) -> None:
        if self.abandoned.is_set():
            raise LeaseLost

    @cached_property
    def hardware(self) -> Hardware:
        require_torch()
        from inductdb.workers.backends.neural.selfcheck import choose

        configured = settings()
        return choose(self.device or configured.device, configured.precision)

    def prove(self) -> None:
        """Raise unless it can compute now. A GPU can fail at any time."""
        try:
            hardware = self.hardware
            from inductdb.workers.backends.neural.selfcheck import fastest

            fastest([hardware])
        except Exception as error:  # A broken install or driver raises errors of many kinds.
            raise InductDBError(f"This worker cannot compute, and stops. {error}") from None
