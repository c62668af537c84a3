"""The one inference engine for encoders, on CPU and CUDA."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from inductdb.store.errors import InductDBError
from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.neural.bert import TunedBert, covers
from inductdb.workers.backends.neural.hardware import Hardware
from inductdb.workers.backends.neural.memory import Batcher
from inductdb.workers.backends.neural.tokens import Ragged, Splicer

# A CPU is fastest when a batch's activations fit in its cache, and a GPU when it is kept full.
TOKENS = {"cpu": 1024, "cuda": 131_072}
SENTENCES_AT_ONCE = 500_000
Forward = Callable[[torch.Tensor, torch.Tensor | None], torch.Tensor]


class Classifier:
    """A sequence classifier that takes batches of one length, so nothing is padded."""

    def __init__(self, model: Any, tokenizer: Any, hardware: Hardware) -> None:
        self.tokenizer, self.config, self.hardware = tokenizer, model.config, hardware
        self.batcher = Batcher(TOKENS[hardware.device.type])
        self.forward: Forward
        if covers(model):
            self.forward = TunedBert(model, hardware)
        else:
            model.to(hardware.device, hardware.dtype).eval()
            self.forward = lambda ids, types: (
                model(input_ids=ids, **({} if types is None else {"token_type_ids": types})).logits
            )

    @classmethod
    def load(cls, source: str | Path, hardware: Hardware, **options: Any) -> Self:
        model = pretrained.load("AutoModelForSequenceClassification", source, **options)
        return cls(model, pretrained.load_tokenizer(source, **options), hardware)

    @torch.inference_mode()
    def logits(self, sentences: Ragged, types: Ragged | None = None) -> NDArray[np.float32]:
        """A row for each of the sentences, which must be on the device."""
        logits = sentences.ids.new_empty(len(sentences.ids), self.config.num_labels).float()
        for places, ids in sentences.by_length():
            kinds = types.ids[places, : ids.shape[1]] if types else None
            logits[places] = torch.cat(self._batches(ids, kinds)).float()
        if not logits.isfinite().all():
            raise InductDBError(
                f"This network gives no numbers in {self.hardware.precision}. "
                "Check its weights, or set INDUCTDB_PRECISION=fp32."
            )
        return logits.cpu().numpy()  # Fetched once, so that a GPU never waits for the host.

    def _batches(self, ids: torch.Tensor, types: torch.Tensor | None) -> list[torch.Tensor]:
        def compute(rows: slice) -> torch.Tensor:
            return self.forward(ids[rows], None if types is None else types[rows])

        return list(self.batcher.run(compute, *ids.shape))


class Verifier:
    """Judges `<item> <feature>` for a fixed list of features."""

    def __init__(self, classifier: Classifier, features: Sequence[str]) -> None:
        self.classifier, self.width = classifier, len(features)
        self.splicer = Splicer(classifier.tokenizer, features, classifier.hardware.device)

    def logits(self, items: Sequence[str]) -> NDArray[np.float32]:
        rows, step = [], max(1, SENTENCES_AT_ONCE // self.width)
        for start in range(0, len(items), step):
            some = items[start : start + step]
            item, feature = np.divmod(np.arange(len(some) * self.width), self.width)
            logits = self.classifier.logits(self.splicer.sentences(some, item, feature))
            rows.append(logits[:, 0] if logits.shape[1] == 1 else self._contrast(logits))
        return np.concatenate(rows).reshape(len(items), self.width)

    def _contrast(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """Of two classes, the second means true unless the labels say otherwise."""
        first = str(self.classifier.config.id2label[0]).lower()
        return (logits[:, 1] - logits[:, 0]) * (-1 if first in ("true", "yes", "positive") else 1)
