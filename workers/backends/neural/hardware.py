"""The device to compute on, and the ways to compute on it."""

from dataclasses import dataclass
from typing import Self

import torch

from inductdb.store.errors import InputError

PRECISIONS = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype = torch.float32
    fused: bool = False
    """Whether to use the GPU kernels that do several steps in one pass over memory."""

    @classmethod
    def paths(cls, device: str, precision: str = "auto") -> list[Self]:
        """The plain way to compute on a device, and then those that may be faster."""
        kind, _, number = device.partition(":")
        gpus = [str(index) for index in range(torch.cuda.device_count())]
        if device != "cpu" and (kind != "cuda" or (number or "0") not in gpus):
            choices = ", ".join(["cpu", *(f"cuda:{index}" for index in gpus)])
            raise InputError(f"This machine has no device {device!r}. It has: {choices}.")
        place = torch.device(device)
        dtype = _fast_dtype(place) if precision == "auto" else torch.float32
        paths = [cls(place), cls(place, dtype), cls(place, dtype, fused=kind == "cuda")]
        return list(dict.fromkeys(paths))

    @property
    def precision(self) -> str:
        return PRECISIONS[self.dtype]

    def __str__(self) -> str:
        return f"{self.device} in {self.precision}{' with fused kernels' if self.fused else ''}"


def _fast_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if native else torch.float32
