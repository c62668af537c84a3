"""How far bf16 is from plain fp32 `transformers`, on the newest verifier in your own store."""

import numpy as np
import torch

from benchmarks.harness import row
from inductdb import store
from inductdb.store.entities import files
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.workers.backends.machine import Machine
from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.vectors import METHODS

ITEMS = ["robin", "crow", "polar bear", "crème brûlée", "t-shirt", "espresso"]


@torch.inference_mode()
def main() -> None:
    db = store.connect()
    space = open_space(db, store.stored(db, "spaces").query("kind == 'verifier'")["name"].iloc[-1])
    folder = files.local_folder(db, space.details["files"])
    model = pretrained.load("AutoModelForSequenceClassification", folder)
    tokenizer, sentences = (
        pretrained.load_tokenizer(folder),
        [f"{i} {f}" for i in ITEMS for f in space.features],
    )
    order, plain = np.argsort(list(map(len, sentences))), np.empty(len(sentences))
    for batch in np.array_split(order, len(order) // 256):
        inputs = tokenizer([sentences[n] for n in batch], padding=True, return_tensors="pt")
        plain[batch] = model(**inputs).logits[:, 0].sigmoid().numpy()
    ours = torch.tensor(METHODS["verifier"].compute(space, ITEMS, Machine())).sigmoid().numpy()
    vectors = [ours, plain.reshape(ours.shape)]
    first, second = (
        unit @ unit.T for unit in (v / np.linalg.norm(v, axis=1, keepdims=True) for v in vectors)
    )
    row("probabilities: mean difference", float(np.abs(vectors[0] - vectors[1]).mean()))
    row("overlap scores: largest difference", float(np.abs(first - second).max()))
