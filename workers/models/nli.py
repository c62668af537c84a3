"""Natural language inference."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from inductdb.store.errors import InputError, listing
from inductdb.store.language.arguments import Arguments
from inductdb.store.language.sentences import sentence
from inductdb.workers.modelling.scores import Scores
from inductdb.workers.modelling.text_model import TextModel

if TYPE_CHECKING:
    from inductdb.workers.backends.neural.engine import Classifier
    from inductdb.workers.backends.neural.hardware import Hardware


class Entailment(TextModel):
    """The probability that the premise sentence entails the conclusion sentence."""

    probability: ClassVar[bool] = True

    model: str = "FacebookAI/roberta-large-mnli"

    def score(self, arguments: Arguments) -> Scores:
        from scipy.special import softmax

        from inductdb.workers.backends.neural.memory import loaded
        from inductdb.workers.backends.neural.tokens import Ragged

        hardware = self._machine.hardware
        load = partial(_load, *self.source(), hardware)
        classifier, entailment = loaded(("nli", self.loading_key(), hardware), load)
        given, claim = self.wording.given, self.wording.claim
        pairs = [
            (sentence(given(a)), sentence(claim([a.conclusion], a.property))) for a in arguments
        ]
        places = {pair: place for place, pair in enumerate(dict.fromkeys(pairs))}
        limit = min(classifier.tokenizer.model_max_length, 512)
        tokens = classifier.tokenizer(list(places), truncation=True, max_length=limit)
        device, types = classifier.hardware.device, tokens.get("token_type_ids")
        ids = Ragged.of(tokens["input_ids"], device)
        logits = classifier.logits(ids, types and Ragged.of(types, device))
        self.check_weights()
        rows = np.array([places[pair] for pair in pairs])
        scores = Scores.of(softmax(logits.astype(float), axis=1)[rows, entailment])
        too_long = ids.lengths.cpu().numpy()[rows] >= limit
        scores.refuse(too_long, "the sentences are too long for this model")
        scores.refuse(arguments.similarity, "nli judges induction, not similarity")
        return scores


def _load(source: str, revision: str | None, hardware: Hardware) -> tuple[Classifier, int]:
    """The classifier and its entailment class, whose index differs between checkpoints."""
    from inductdb.workers.backends.neural.engine import Classifier

    classifier = Classifier.load(source, hardware, revision=revision)
    labels = classifier.config.id2label
    named = [index for index, label in labels.items() if label.lower().startswith("entail")]
    if len(named) != 1 or len(labels) < 2:
        raise InputError(
            f"The labels of {source} ({listing(labels.values())}) do not say which class is "
            "entailment. Choose another checkpoint, or name the classes in its config.json."
        )
    return classifier, named[0]
