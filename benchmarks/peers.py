"""The engine and its peers on a CPU, on the newest verifier in your own store and on BERT-base.

Each row has sentences a second, the engine's rate over that, and the mean difference from plain
fp32 in probabilities and in overlap scores.
"""

import tempfile
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from scipy.special import expit

from benchmarks.engine import hardware_limit
from benchmarks.harness import row, timed
from benchmarks.runtimes import Run, runtimes
from inductdb import store
from inductdb.store.arrays import unit_rows
from inductdb.store.entities import files
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.neural.engine import Classifier, Verifier
from inductdb.workers.backends.neural.selfcheck import choose
from inductdb.workers.backends.neural.tokens import Ragged

ITEMS = ["robin", "crow", "polar bear", "cow", "t-shirt", "espresso", "hammer", "violin"]
BATCHES = (128, 512)


def main() -> None:
    db = store.connect()
    space = open_space(db, store.stored(db, "spaces").query("kind == 'verifier'")["name"].iloc[-1])
    folder = files.local_folder(db, space.details["files"])
    model = pretrained.load("AutoModelForSequenceClassification", folder)
    tokenizer = pretrained.load_tokenizer(folder)
    features = list(np.random.default_rng(0).permutation(space.features))
    print(space.entry.name)
    _compare(model, tokenizer, features[:600])
    print("BERT-base with random weights, whose differences say nothing")
    config = transformers.BertConfig(num_labels=1, vocab_size=len(tokenizer))
    _compare(transformers.BertForSequenceClassification(config).eval(), tokenizer, features[:120])


def _compare(model: torch.nn.Module, tokenizer: Callable, features: list[str]) -> None:

    def tokenized(items: list[str]) -> Ragged:
        return Ragged.of(tokenizer([f"{i} {f}" for i in items for f in features])["input_ids"])

    hardware, sentences = choose("cpu"), tokenized(ITEMS)
    exact = _in_batches(_stock(model), sentences, 128)
    engine = Verifier(Classifier(deepcopy(model), tokenizer, hardware), features)
    paths = {(ours := f"The engine, {hardware.precision}"): partial(engine.logits, ITEMS)}
    examples = [ids[:32].numpy() for _, ids in tokenized(["sparrow", "sofa"]).by_length()]
    stock = f"Tuned stock loop, {hardware.precision}", _stock(deepcopy(model).to(hardware.dtype))
    with tempfile.TemporaryDirectory() as scratch:
        for name, run in [stock, *runtimes(model, examples, Path(scratch))]:
            paths[name] = min((partial(_in_batches, run, sentences, n) for n in BATCHES), key=timed)
        # By turns, since a shared machine's speed drifts.
        seconds = np.min([list(map(timed, paths.values())) for _ in range(3)], axis=0)
        rates = dict(zip(paths, len(exact) / seconds, strict=True))
        for name, rate in rates.items():
            row(name, rate, rates[ours] / rate, *_errors(paths[name](), exact))
    limit = hardware_limit(hardware, model, sentences.lengths.float().mean().item())
    row("The limit: matmul rate over FLOPs", limit, rates[ours] / limit)


def _stock(model: torch.nn.Module) -> Run:
    return torch.inference_mode()(lambda ids: model(torch.from_numpy(ids)).logits.float().numpy())


def _in_batches(run: Run, sentences: Ragged, size: int) -> np.ndarray:
    """Peers get their text tokenized, in batches that need no padding."""
    logits = np.empty(len(sentences.ids), np.float32)
    for places, ids in sentences.by_length():
        logits[places.numpy()] = np.concatenate(
            [run(some.numpy())[:, 0] for some in ids.split(size)]
        )
    return logits


def _errors(found: np.ndarray, exact: np.ndarray) -> tuple[float, float]:
    a, b = (expit(logits).reshape(len(ITEMS), -1) for logits in (found, exact))
    overlaps = [(unit @ unit.T)[np.triu_indices(len(ITEMS), 1)] for unit in map(unit_rows, (a, b))]
    return float(np.abs(a - b).mean()), float(np.abs(np.subtract(*overlaps)).mean())
