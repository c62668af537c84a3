"""What every kind of training provides."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry
from inductdb.workers.backends.machine import Machine


class Recipe(BaseModel):
    """All that a run needs, as JSON, so that a worker can be handed it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: ClassVar[str]
    makes: ClassVar[str]
    """The kind of entry that the result is."""
    gpu: ClassVar[bool] = False

    name: str

    @abstractmethod
    def train(self, db: Database, machine: Machine, owner: str) -> Callable[[], Entry]:
        """Train outside any transaction, and return the function that stores the result."""
