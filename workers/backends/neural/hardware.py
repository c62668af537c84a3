"""The device to compute on, and the precision that it is fast at."""

from dataclasses import dataclass
from typing import Self

import torch


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def find(cls, device: str = "auto", precision: str = "auto") -> Self:
        """A GPU if there is one, and bf16 where the hardware has it. Raises `ValueError`."""
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        kind, _, number = device.partition(":")
        gpus = [str(index) for index in range(torch.cuda.device_count())]
        if device != "cpu" and (kind != "cuda" or (number or "0") not in gpus):
            choices = ", ".join(["cpu", *(f"cuda:{index}" for index in gpus)])
            raise ValueError(f"This machine has no device {device!r}. It has: {choices}.")
        if kind == "cuda":
            native = torch.cuda.get_device_capability(device)[0] >= 8
        else:
            native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        fast = native and precision == "auto"
        return cls(torch.device(device), torch.bfloat16 if fast else torch.float32)

    @property
    def precision(self) -> str:
        return "bf16" if self.dtype == torch.bfloat16 else "fp32"
