"""Choosing how to compute, by trying each way on a small network.

No fast path is trusted on hardware that it has not just been checked on.
"""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import torch
import transformers
from torch import Tensor

from inductdb.store.errors import InductDBError
from inductdb.store.progress import log
from inductdb.workers.backends.neural.bert import TunedBert
from inductdb.workers.backends.neural.hardware import Hardware

WORDS = 100
CHECKED_LENGTHS = (7, 19)
TIMED_SENTENCES, TIMINGS = {"cpu": 16, "cuda": 8192}, 5
# Of the mean difference in probability. Rounding to bf16 gives a tenth of this.
TOLERANCE = 0.02
Build = Callable[[Any, Hardware], Callable[[Tensor, None], Tensor]]


@cache
def choose(device: str = "auto", precision: str = "auto") -> Hardware:
    """The fastest way that works. `auto` is a GPU that can compute, or else the CPU."""
    if device == "auto" and torch.cuda.is_available():
        try:
            return choose("cuda", precision)
        except InductDBError as error:
            log.warning("%s Going on with the CPU.", error)
    return fastest(Hardware.paths("cpu" if device == "auto" else device, precision))


@torch.inference_mode()
def fastest(paths: Sequence[Hardware], build: Build = TunedBert) -> Hardware:
    """Of the paths that agree with stock `transformers` on the CPU, the quickest."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = _small_network()
        samples = [torch.randint(WORDS, (3, length)) for length in CHECKED_LENGTHS]
        timed = torch.randint(WORDS, (TIMED_SENTENCES[paths[0].device.type], 8))
    expected = torch.cat([model(ids).logits for ids in samples]).sigmoid()
    seconds, faults = {}, {}
    for path in paths:
        try:
            network = build(deepcopy(model), path)
            found = torch.cat([network(ids.to(path.device), None).cpu() for ids in samples])
            if not (found.sigmoid() - expected).abs().mean() < TOLERANCE:
                raise ArithmeticError("its results are wrong")
            seconds[path] = min(_time(network, timed.to(path.device)) for _ in range(TIMINGS))
        except Exception as error:  # Drivers and compilers raise errors of many kinds.
            faults[path] = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
    if not seconds:
        raise InductDBError(f"This machine cannot compute on {paths[0]}: {faults[paths[0]]}.")
    for path, fault in faults.items():
        log.warning("Not computing on %s: %s.", path, fault)
    return min(seconds, key=seconds.__getitem__)


def _small_network() -> Any:
    """Two of BERT-base's layers, with weights so large that a mistake in any step shows."""
    config = transformers.BertConfig(vocab_size=WORDS, num_hidden_layers=2)
    config.num_labels = 32
    model = transformers.BertForSequenceClassification(config).eval()
    for weights in model.parameters():
        weights.mul_(2.5) if weights.ndim == 2 else weights.add_(torch.randn_like(weights) / 4)
    return model


def _time(network: Callable[[Tensor, None], Tensor], ids: Tensor) -> float:
    start = time.perf_counter()
    network(ids, None).cpu()
    return time.perf_counter() - start
