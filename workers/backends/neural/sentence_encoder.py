"""Sentence encoders, which read worded properties and the words of a completion."""

import json
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers.utils.hub import cached_file

from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.neural.tokens import Ragged


def copy_encoder(source: str, folder: Path, half: bool = False) -> int:
    """Save an encoder with its authors' pooling, if `half` in 16 bits. Returns its width."""
    model = pretrained.load("AutoModel", source)
    try:
        pooling = json.loads(Path(str(cached_file(source, "1_Pooling/config.json"))).read_text())
    except OSError:  # A plain encoder, not made by sentence-transformers.
        pooling = {}
    first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    model.config.pooling = "first" if first else "mean"
    (model.half() if half else model).save_pretrained(folder)
    pretrained.load_tokenizer(source).save_pretrained(folder)
    return int(model.config.hidden_size)


class SentenceEncoder:
    """Always fp32 on the CPU: there are few sentences, and every machine must agree on them."""

    def __init__(self, folder: Path) -> None:
        self.model = pretrained.load("AutoModel", folder)
        self.tokenizer = pretrained.load_tokenizer(folder)

    @torch.inference_mode()
    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        tokens = Ragged.of(self.tokenizer(texts, truncation=True)["input_ids"])
        vectors = np.empty((len(texts), self.model.config.hidden_size), np.float32)
        for places, rows in tokens.by_length():
            for batch, ids in zip(places.split(128), rows.split(128), strict=True):
                states = self.model(ids).last_hidden_state
                pooled = states[:, 0] if self.model.config.pooling == "first" else states.mean(1)
                vectors[batch.numpy()] = pooled.numpy()
        return vectors
