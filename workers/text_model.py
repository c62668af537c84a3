"""Models that read an argument as sentences, through a Hugging Face checkpoint or an endpoint."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

from inductdb.store.catalogue import digest_of
from inductdb.store.errors import InputError
from inductdb.store.jobs.routing import Needs
from inductdb.store.sentences import Wording
from inductdb.store.spaces import Space
from inductdb.store.taxonomies import Taxonomy
from inductdb.workers.machine import require_torch
from inductdb.workers.model import Model

CHECKPOINT_FILES = (".json", ".safetensors", ".txt", ".model", ".jinja")


class TextModel(Model):
    """The space gives plurals and display forms, and the taxonomy says what takes `all`."""

    model: str
    revision: str = ""
    space: Space | None = None
    taxonomy: Taxonomy | None = None

    @cached_property
    def wording(self) -> Wording:
        return Wording.of(self.space, self.taxonomy)

    @cached_property
    def weights(self) -> str:
        """A folder's content hash, or the commit that the hub's revision points to now."""
        if (folder := Path(self.model)).is_dir():
            return digest_of(
                {p.name: _sha256(p) for p in folder.iterdir() if p.suffix in CHECKPOINT_FILES}
            )
        if len(self.revision) == 40:
            return self.revision
        require_torch("Looking a model up on the hub")
        from transformers.utils.hub import cached_file

        try:
            config = cached_file(self.model, "config.json", revision=self.revision or None)
        except (OSError, ValueError):
            raise InputError(
                f"{self.model} is no folder, and cannot be found on the Hugging Face hub. "
                "Check the name and the network."
            ) from None
        return Path(str(config)).parent.name

    def source(self) -> tuple[str, str | None]:
        """The checkpoint, and for one on the hub, its commit."""
        return (self.model, self.weights if len(self.weights) == 40 else None)

    def identity(self) -> dict[str, Any]:
        looked_up = {"model": self.weights, "revision": None, "taxonomy": None}
        return super().identity() | looked_up | {"space": self.wording.identity()}

    def pins(self) -> dict[str, str]:
        name, commit = self.source()
        return {"revision": commit} if commit else {"model": str(Path(name).resolve())}

    def reads_property(self) -> bool:
        return True

    def needs(self) -> Needs:
        return Needs(("torch",), gpu=True)

    def batch_size(self) -> int:
        return 1_000


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
