"""What this machine can compute with."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from inductdb.store.errors import InductDBError, InputError
from inductdb.store.settings import settings

if TYPE_CHECKING:
    from inductdb.workers.neural.hardware import Hardware


def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_torch() -> None:
    if not has_torch():
        raise InductDBError(
            "This needs torch and transformers. In InductDB's folder, run: "
            'pip install ".[neural]"\nOr leave the work to a worker that has them, with --queue.'
        )


@dataclass
class Machine:
    """Loads torch only when something asks for `hardware`."""

    device: str | None = None

    @cached_property
    def hardware(self) -> "Hardware":
        require_torch()
        from inductdb.workers.neural.hardware import Hardware

        configured = settings()
        try:
            return Hardware.find(self.device or configured.device, configured.precision)
        except ValueError as error:
            raise InputError(str(error)) from None
