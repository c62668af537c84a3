"""Sentences a second: the engine, stock `transformers`, and the hardware's limit."""

import re
import subprocess
import time
from copy import deepcopy
from functools import partial
from itertools import cycle, product

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks.harness import COMMAND, row, scratch_store, timed
from inductdb import store, workers
from inductdb.store.datasets.starter import WORLD, starter_categories
from inductdb.workers.backends.neural.engine import Classifier, Verifier
from inductdb.workers.backends.neural.hardware import Hardware
from inductdb.workers.backends.neural.pretrained import load_tokenizer
from inductdb.workers.backends.neural.selfcheck import choose

WORDS = "sentence-transformers/all-MiniLM-L6-v2"  # It has BERT's vocabulary.
ENDINGS = [
    "",
    " in winter",
    " at times",
    " when it is old",
    " indoors",
    " by day",
    " too",
    " a lot",
]


def main() -> None:
    hardware = choose()
    more = 1 if hardware.device.type == "cpu" else 40
    features = [feature + ending for feature in WORLD["features"] for ending in ENDINGS]
    items = list(starter_categories()["item"])[:6]
    if hardware.device.type == "cuda":
        features, items = _more_of_the_same(features, 8000), _more_of_the_same(items, 320)
    sentences = [" ".join(pair) for pair in product(items, features)]
    # Speed does not depend on the weights, so BERT-base's are random.
    model = transformers.BertForSequenceClassification(transformers.BertConfig(num_labels=1)).eval()
    tokenizer = load_tokenizer(WORDS)
    tokens = float(np.mean([len(ids) for ids in tokenizer(sentences[:20_000])["input_ids"]]))

    pipeline = transformers.pipeline(
        "text-classification", deepcopy(model), tokenizer=tokenizer, device=hardware.device
    )
    some = sentences[:: len(sentences) // (500 * more)]
    rates = {
        "pipeline, fp32": max(
            len(some) / timed(lambda b=b: pipeline(some, batch_size=b)) for b in (32, 256)
        )
    }
    stock = deepcopy(model).to(hardware.device, hardware.dtype)
    batches = (128, 512) if more == 1 else (1024, 4096)
    rates["tuned stock loop"] = max(
        len(some) / timed(lambda b=b: _stock(stock, tokenizer, some, b), 2) for b in batches
    )
    for path in Hardware.paths(str(hardware.device)):
        verifier = Verifier(Classifier(deepcopy(model), tokenizer, path), features)
        few = items if path == hardware else items[: len(items) // 6]
        rate = len(few) * len(features) / timed(partial(verifier.logits, few), 2)
        rates["engine" if path == hardware else f"engine on {path}"] = rate
    rates["through a worker, stored"] = _through_worker(model, tokenizer, features, items)
    rates["limit: matmul rate over FLOPs"] = hardware_limit(hardware, model, tokens)
    print(f"{hardware}, {tokens:.1f} tokens a sentence")
    for name, rate in rates.items():
        row(name, rate, rates["engine"] / rate)


def _more_of_the_same(texts: list[str], count: int) -> list[str]:
    """Distinct texts of the same lengths, with another word of one token in first place."""
    words = [word for word in load_tokenizer(WORDS).get_vocab() if re.fullmatch("[a-z]{5}", word)]
    words.sort()
    starts = (words[n % 2003] for n in range(count))
    return [re.sub(r"^\w+", start, text) for start, text in zip(starts, cycle(texts))]


@torch.inference_mode()
def _stock(model: torch.nn.Module, tokenizer: object, sentences: list[str], batch: int) -> None:
    ordered = sorted(sentences, key=len)
    for start in range(0, len(ordered), batch):
        inputs = tokenizer(ordered[start : start + batch], padding=True, return_tensors="pt")
        model(**inputs.to(model.device)).logits.cpu()


def hardware_limit(hardware: Hardware, model: torch.nn.Module, tokens: float) -> float:
    """Sentences a second, if the encoder's products ran at the best rate and all else were free."""
    weights = sum(p.numel() for p in model.base_model.encoder.parameters() if p.ndim == 2)
    size = 2048 if hardware.device.type == "cpu" else 8192
    a, b = torch.randn(2, size, size, device=hardware.device, dtype=hardware.dtype)
    seconds = timed(lambda: [a @ b.T for _ in range(10)][-1][0, 0].item(), 5)
    return 10 * size**3 / seconds / (tokens * weights)


def _through_worker(
    model: torch.nn.Module, tokenizer: object, features: list[str], items: list[str]
) -> float:
    """From queueing to the stored scores, on a worker that has its model loaded."""
    with scratch_store() as (db, folder):
        for part in (model, tokenizer):
            part.save_pretrained(folder / "bert")
        store.import_norms(db, pd.DataFrame({"item": "any", "feature": features}), "list")
        workers.train_verifier(db, "v", encoder=str(folder / "bert"), epochs=0, features="list")
        with subprocess.Popen([COMMAND, "worker"], stderr=subprocess.DEVNULL) as worker:
            for chosen in (items[:1], items[1:]):
                store.import_arguments(
                    db, pd.DataFrame({"premises": chosen, "conclusion": items[0]}), "s"
                )
                start = time.perf_counter()
                workers.score(db, "s", "overlap:space=v", queue=True)
                while set(store.list_jobs(db)["state"]) != {"done"}:
                    time.sleep(0.05)
            rate = len(chosen) * len(features) / (time.perf_counter() - start)
            worker.terminate()
    return rate
