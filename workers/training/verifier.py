"""Feature-BERT: training a verifier on stored norms, or registering one trained elsewhere."""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from inductdb.store.db.database import Database
from inductdb.store.entities import files
from inductdb.store.entities.catalogue import Entry, digest_of
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.errors import InputError
from inductdb.store.language.names import feature_text, without_sense
from inductdb.store.progress import log, progress
from inductdb.store.settings import settings
from inductdb.workers.backends.machine import Machine
from inductdb.workers.backends.neural.lessons import Lessons, Norms
from inductdb.workers.training.forecast import Forecast
from inductdb.workers.training.recipe import Recipe
from inductdb.workers.training.sources import read_norms

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PRESETS: dict[str, dict[str, Any]] = {
    "small": {
        "encoder": MINILM,
        "norms": ["cslb", "cslb-phrases", "mcrae", "xcslb", "leuven"],
        "features": ["cslb", "leuven"],
        "epochs": 8,
        "rate": 1.5e-4,
    },
    "paper": {
        "encoder": "google-bert/bert-base-uncased",
        "norms": ["cslb", "cslb-phrases", "mcrae"],
        "features": ["cslb-phrases"],
        "epochs": 4,
        "rate": 5e-5,
    },
}


class VerifierRecipe(Recipe):
    """With no epochs, `encoder` is a verifier already and is stored as it is."""

    kind: ClassVar[str] = "verifier"
    makes: ClassVar[str] = "space"
    gpu: ClassVar[bool] = True

    encoder: str
    norms: list[str]
    features: list[str] = Field(min_length=1)
    epochs: int = Field(ge=0)
    rate: float = Field(gt=0, lt=1)
    holdout: float = Field(0.02, ge=0, le=0.5)
    seed: int = Field(0, ge=0)

    def train(self, db: Database, machine: Machine, owner: str) -> Callable[[], Entry]:
        hardware = machine.hardware
        from inductdb.workers.backends.neural import memory, pretrained
        from inductdb.workers.backends.neural.finetune import FineTuning

        lists = [open_space(db, name) for name in self.features]
        features = list(dict.fromkeys(feature_text(f) for space in lists for f in space.features))
        spaces = [open_space(db, name) for name in (self.norms if self.epochs else self.features)]
        lessons = Lessons(
            _in_plain_words(read_norms(spaces, "a verifier")), self.holdout, self.seed
        )
        # The same recipe on the same data finds its checkpoint, under any name and in any store.
        run = self.model_dump(exclude={"name", "norms", "features"})
        key = digest_of(run, [space.entry.digest for space in spaces])
        checkpoint = settings().cache / "checkpoints" / f"{key}.safetensors"
        details: dict[str, Any] = {"recipe": self.model_dump(exclude={"name"})}

        memory.unload()
        tokenizer = pretrained.load_tokenizer(self.encoder)
        if self.epochs:
            model = pretrained.with_new_head(self.encoder, self.seed)
        else:
            model = pretrained.load("AutoModelForSequenceClassification", self.encoder)
        if model.config.num_labels > 2:
            raise InputError(
                f"{self.encoder} is no verifier: it needs one logit, or false and true."
            )
        if self.epochs:
            tuning = FineTuning(
                model, tokenizer, lessons, self.epochs, self.rate, hardware, checkpoint
            )
            with progress("Training", 1) as advance:
                rounds = 1 + lessons.held_out.any() / self.epochs  # Catching up takes an epoch.
                tuning.run(_reporter(advance, machine, "trained", Forecast(rounds)))
            if lessons.held_out.any():
                details["held-out concepts"] = int(lessons.held_out.sum())
                details["held-out accuracy"] = tuning.accuracy()
                with progress("Teaching the held-out concepts", 1) as advance:
                    tuning.catch_up(_reporter(advance, machine, "of the held-out concepts taught"))
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            network = {"files": files.put_folder(db, Path(folder)), "words": lessons.items}

        def store() -> Entry:
            matrix_id = add_matrix(db, "verifier", features, details=network, owner=owner)
            entry, _ = add_space(db, self.name, matrix_id, 1, 0.5, details, owner=owner)
            checkpoint.unlink(missing_ok=True)
            return entry

        return store


def _in_plain_words(sources: list[Norms]) -> list[Norms]:
    """A sense in brackets goes where the word has no other, in brackets or in the same norms."""
    names = {name for norms in sources for name in norms.items}
    senses = Counter(without_sense(name) for name in names if without_sense(name) != name)
    plain = []
    for norms in sources:
        alone = {word for word, count in senses.items() if count == 1} - {*norms.items}
        words = [without_sense(i) if without_sense(i) in alone else i for i in norms.items]
        plain.append(replace(norms, items=words, features=list(map(feature_text, norms.features))))
    return plain


def _reporter(
    advance: Callable[[float], None], machine: Machine, what: str, forecast: Forecast | None = None
) -> Callable[[float, float], None]:
    """Moves the bar, and logs the mean loss at each tenth of the run."""
    losses: list[float] = []
    reached = 0.0

    def report(done: float, loss: float) -> None:
        nonlocal reached
        machine.check()
        if forecast and (left := forecast.after_step(done)):
            log.info("On this machine, the rest will take about %s.", left)
        if losses and int(done * 10) > int(reached * 10):
            log.info("%d%% %s, loss %.3f", int(done * 10) * 10, what, np.mean(losses))
            losses.clear()
        losses.append(loss)
        advance(done - reached)
        reached = done

    return report
