"""Fine-tuning an encoder to judge `<item> <feature>` true or false."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import binary_cross_entropy_with_logits

from inductdb.workers.backends.neural.hardware import Hardware
from inductdb.workers.backends.neural.lessons import Examples, Lessons
from inductdb.workers.backends.neural.tokens import Splicer

BATCH = 256
WARM_UP, CATCH_UP_RATE = 0.05, 0.25
CHECKPOINT_SECONDS = 120


class PooledDropout(torch.nn.Module):
    """Dropout that cuts its mask from a pool. Drawing each one afresh is a sixth of a CPU step."""

    SIZE = 2**23

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    @staticmethod
    @cache
    def pool(p: float, dtype: torch.dtype) -> torch.Tensor:
        draws = torch.rand(2 * PooledDropout.SIZE, generator=torch.Generator().manual_seed(0))
        return ((draws >= p) / (1 - p)).to(dtype)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or x.numel() > self.SIZE:
            return torch.nn.functional.dropout(x, self.p, self.training)
        start = int(torch.randint(self.SIZE, ()))
        return x * self.pool(self.p, x.dtype)[start : start + x.numel()].view(x.shape)


@dataclass
class FineTuning:
    """One run. Each step is seeded by its number, so a resumed run equals an unbroken one."""

    model: Any
    tokenizer: Any
    lessons: Lessons
    epochs: int
    rate: float
    hardware: Hardware
    checkpoint: Path

    def __post_init__(self) -> None:
        self.model.to(self.hardware.device)
        if self.hardware.device.type == "cpu":
            self.model.set_attn_implementation("eager")  # Faster to train on short sentences.
            for name, module in list(self.model.named_modules()):
                if isinstance(module, torch.nn.Dropout):
                    self.model.set_submodule(name, PooledDropout(module.p))
        self.splicer = Splicer(self.tokenizer, self.lessons.features)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), self.rate, fused=True)

    def run(self, report: Callable[[float, float], None]) -> None:
        """Train, calling `report` with the share that is done and the loss after each step."""
        resume_at, saved = self._restore(), time.monotonic()
        self.model.train()
        for epoch in range(resume_at[0], self.epochs):
            batches = list(self._batches(self.lessons.epoch(epoch)))
            order = np.random.default_rng([self.lessons.seed, 2, epoch]).permutation(len(batches))
            for step in range(resume_at[1] if epoch == resume_at[0] else 0, len(batches)):
                done = (epoch + (step + 0.5) / len(batches)) / self.epochs
                torch.manual_seed(hash((self.lessons.seed, epoch, step)))
                ids, labels = batches[int(order[step])]
                loss = self._step(ids, labels, done)
                if time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self._save(epoch, step + 1)
                    saved = time.monotonic()
                report(done, loss)
            self._save(epoch + 1, 0)

    def catch_up(self, report: Callable[[float, float], None]) -> None:
        """Once they have served as a test, teach the held-out concepts too: a lab will use them."""
        self.model.train()
        self.rate *= CATCH_UP_RATE
        batches = list(self._batches(self.lessons.catch_up(self.epochs)))
        torch.manual_seed(self.lessons.seed)
        for step, number in enumerate(torch.randperm(len(batches)).tolist()):
            done = (step + 0.5) / len(batches)
            report(done, self._step(batches[number][0], batches[number][1], done))

    @torch.inference_mode()
    def accuracy(self) -> float | None:
        """On held-out concepts, leaving out cells on which the raters were split evenly."""
        self.model.eval()
        right = [
            ((self._logits(ids).cpu() > 0) == (labels > 0.5))[labels != 0.5]
            for ids, labels in self._batches(self.lessons.test())
        ]
        return float(torch.cat(right).float().mean()) if right else None

    def _batches(self, examples: Examples) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        if not len(examples.item):
            return
        order = np.random.default_rng(self.lessons.seed).permutation(len(examples.item))
        item, feature, labels = examples.item[order], examples.feature[order], examples.label[order]
        sentences = self.splicer.sentences(self.lessons.items, item, feature)
        for places, ids in sentences.by_length():
            truths, batches = torch.from_numpy(labels)[places], -(-len(places) // BATCH)
            yield from zip(ids.tensor_split(batches), truths.tensor_split(batches), strict=True)

    def _logits(self, ids: torch.Tensor) -> torch.Tensor:
        device, dtype = self.hardware.device, self.hardware.dtype
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            logits: torch.Tensor = self.model(input_ids=ids.to(device)).logits
        return logits[:, 0].float()

    def _step(self, ids: torch.Tensor, labels: torch.Tensor, done: float) -> float:
        rate = self.rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        self.optimizer.param_groups[0]["lr"] = rate
        targets = labels.to(self.hardware.device)
        total = binary_cross_entropy_with_logits(self._logits(ids), targets, reduction="sum")
        (total / BATCH).backward()  # A rare length makes a small batch, which counts for less.
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total.item() / len(ids)

    def _save(self, epoch: int, step: int) -> None:
        tensors = {"resume at": torch.tensor([epoch, step])}
        for number, parameter in enumerate(self.model.parameters()):
            state = self.optimizer.state.get(parameter, {}) | {"value": parameter.detach()}
            tensors |= {f"{number} {name}": tensor.contiguous() for name, tensor in state.items()}
        self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        save_file(tensors, draft := self.checkpoint.with_suffix(".draft"))
        draft.replace(self.checkpoint)

    def _restore(self) -> list[int]:
        if not self.checkpoint.exists():
            return [0, 0]
        tensors = load_file(self.checkpoint, str(self.hardware.device))
        for number, parameter in enumerate(self.model.parameters()):
            parameter.data.copy_(tensors[f"{number} value"])
            if f"{number} step" in tensors:
                names = ("step", "exp_avg", "exp_avg_sq")
                self.optimizer.state[parameter] = {n: tensors[f"{number} {n}"] for n in names}
        return list(tensors["resume at"].tolist())
