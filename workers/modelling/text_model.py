"""Models that read an argument as sentences, through a Hugging Face checkpoint or an endpoint."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from inductdb.store.db.database import Database
from inductdb.store.entities.inputs import Inputs, path_digest
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.entities.wording import wording_of
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.jobs.routing import Needs
from inductdb.store.language.sentences import Wording
from inductdb.workers.backends.machine import require_torch
from inductdb.workers.modelling.model import Model


class TextModel(Model):
    """The space gives plurals and display forms, and the taxonomy says what takes `all`."""

    takes_negatives: ClassVar[bool] = True

    model: str
    revision: str = ""
    space: Space | None = None
    taxonomy: Taxonomy | None = None

    @classmethod
    def complete(cls, db: Database, given: dict[str, str]) -> dict[str, str]:
        """A label must mean the same folder wherever it is read."""
        if given.get("model") and not given.get("endpoint") and Path(given["model"]).is_dir():
            return given | {"model": str(Path(given["model"]).resolve())}
        return given

    @cached_property
    def wording(self) -> Wording:
        return wording_of(self.space, self.taxonomy)

    @cached_property
    def weights(self) -> str:
        """A folder's content hash, or the commit that the hub's revision points to now."""
        if (folder := Path(self.model)).is_dir():
            if (digest := path_digest(folder)) is None:
                raise InputError(f"Cannot read the files in {folder}.")
            return digest
        if len(self.revision) == 40:
            return self.revision
        require_torch("Looking a model up on the hub")
        from transformers.utils.hub import cached_file

        try:
            config = cached_file(self.model, "config.json", revision=self.revision or None)
        except OSError, ValueError:
            raise InputError(
                f"{self.model} is no folder, and cannot be found on the Hugging Face hub. "
                "Check the name and the network."
            ) from None
        return Path(str(config)).parent.name

    def source(self) -> tuple[str, str | None]:
        """The checkpoint, and for one on the hub, its commit."""
        return (self.model, self.weights if len(self.weights) == 40 else None)

    def loading_key(self) -> tuple[object, ...]:
        """What a loaded network is kept under. Its weights stay mapped to the files they are in."""
        folder = Path(self.model)
        return self.model, self.weights, folder.is_dir() and folder.stat().st_mtime_ns

    def identity(self) -> dict[str, Any]:
        looked_up = {"model": self.weights, "revision": None, "taxonomy": None}
        return super().identity() | looked_up | {"space": self.wording.identity()}

    def pins(self) -> dict[str, str]:
        commit = self.source()[1]
        return {"revision": commit} if commit else {}

    def outside_inputs(self) -> Inputs:
        return super().outside_inputs() | (
            {} if self.source()[1] else {f"file {self.model}": self.weights}
        )

    def check_weights(self) -> None:
        """Call it between computing and storing, since a folder can change at any time."""
        if not self.source()[1] and path_digest(Path(self.model)) != self.weights:
            raise InductDBError(f"The weights in {self.model} have changed. Score again.")

    def reads_property(self) -> bool:
        return True

    def needs(self) -> Needs:
        return Needs(("torch",), gpu=True)

    def batch_size(self) -> int:
        return 1_000
