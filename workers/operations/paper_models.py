"""Our own models for the two papers: found in the store, or else trained."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from inductdb.store.datasets.registry import import_dataset
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.completion import CompletionSpace
from inductdb.store.entities.spaces.kinds import all_spaces, open_space
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.spaces.verifier import VerifierSpace
from inductdb.store.errors import InductDBError
from inductdb.store.progress import log
from inductdb.workers.backends.machine import has_torch
from inductdb.workers.operations.judge import judge
from inductdb.workers.operations.train import (
    PUBLIC_NORMS,
    train_completion,
    train_isc_ci,
    train_verifier,
)
from inductdb.workers.training.completion import MPNET

NLI_JUDGES = [
    "FacebookAI/roberta-large-mnli",
    "facebook/bart-large-mnli",
    "microsoft/deberta-large-mnli",
]
ON_REQUEST = ("verifier", "nli")


@dataclass
class PaperModels:
    db: Database
    missing: list[tuple[str, str]] = field(default_factory=list)
    """The rows of the papers that have no model, each with the command that would give one."""

    def completion(self, train: bool) -> list[str]:
        """Only one from the public norms and the usual encoder, so that all stores agree."""
        norms = PUBLIC_NORMS.split()

        def make() -> str:
            import_dataset(self.db, norms)
            train_completion(self.db, name := "public-completion", norms=norms)
            return name

        newest = (catalogue.lookup(self.db, "space", name) for name in norms)
        recipe = {"encoder": MPNET, "norms": sorted(e.pinned_name if e else "" for e in newest)}
        spaces = self._spaces(CompletionSpace)
        found = [space.entry.name for space in spaces if space.entry.details["recipe"] == recipe]
        return found[-1:] or self._made("Bhatia's model on completed norms", make, train)

    def verifier(self, train: bool) -> list[str]:
        def make() -> str:
            import_dataset(self.db, PUBLIC_NORMS.split())
            train_verifier(self.db, name := "public-verifier")
            return name

        found = [space.entry.name for space in self._spaces(VerifierSpace)]
        return found[-1:] or self._made("Our Feature-BERT", make, train, "verifier")

    def network(self, train: bool) -> list[str]:
        def make() -> str:
            train_isc_ci(self.db, name := "isc-ci-leuven", space="leuven")
            return name

        leuven = open_space(self.db, "leuven").matrix_digest
        networks = catalogue.newest(self.db, "network")
        found = [entry.name for entry in networks if entry.details["matrix"] == leuven]
        return found[-1:] or self._made("ISC-CI in all its studies", make, train)

    def judges(self, wanted: bool) -> list[str]:
        """The specs of Bhatia's three NLI models. One argument shows that each can be loaded."""

        def load(model: str) -> str:
            judge(self.db, "robin -> crow", spec := f"nli:model={model}")
            return spec

        return [
            spec
            for model in NLI_JUDGES
            for spec in self._made(f"Our run of {model}", partial(load, model), wanted, "nli")
        ]

    def _spaces(self, kind: type[Space]) -> list[Space]:
        return [space for space in all_spaces(self.db) if isinstance(space, kind)]

    def _made(
        self, rows: str, make: Callable[[], str], wanted: bool, asked_as: str = ""
    ) -> list[str]:
        """A model that cannot be had, as when a download fails, does not stop the report."""
        if wanted and has_torch():
            log.info("Getting ready: %s", rows)
            try:
                return [make()]
            except InductDBError as error:
                log.warning("%s", error)
        install = "" if has_torch() else 'pip install ".[neural]" && '
        option = f" --with {asked_as}" if asked_as else ""
        self.missing.append((rows, f"{install}inductdb reproduce{option}"))
        return []
