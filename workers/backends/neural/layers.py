"""Linear layers and attention at the speed of the hardware."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from inductdb.workers.backends.neural.hardware import Hardware


class Dense(torch.nn.Module):
    """One or more linear layers side by side. For a CPU, oneDNN lays the weights out once."""

    def __init__(self, hardware: Hardware, *layers: Any) -> None:
        super().__init__()

        def joined(tensors: list[Tensor]) -> Tensor:
            return torch.cat(tensors).detach().to(hardware.device, hardware.dtype)

        self.weight = joined([layer.weight for layer in layers])
        self.bias = None if layers[0].bias is None else joined([layer.bias for layer in layers])
        self.packed = hardware.device.type == "cpu" and hardware.dtype == torch.bfloat16
        # cuBLAS's GELU is the tanh form, which is off by less than half precision rounds.
        self.fused = hardware.fused and hardware.dtype != torch.float32
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def forward(self, x: Tensor, gelu: bool = False) -> Tensor:
        if self.packed:
            after: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")
            result: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, *after)
            return result
        if self.fused and gelu and self.bias is not None:
            flat = torch._addmm_activation(self.bias, x.flatten(0, 1), self.weight.T, use_gelu=True)
            return flat.view(*x.shape[:2], -1)
        result = functional.linear(x, self.weight, self.bias)
        return functional.gelu(result) if gelu else result


def attend(qkv: Tensor, heads: int) -> Tensor:
    """Self-attention, from (sentence, token, 3 * width) to (sentence, token, width)."""
    query, key, value = qkv.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


def add_and_norm(x: Tensor, residual: Tensor, norm: torch.nn.LayerNorm) -> Tensor:
    """The layer norm of the sum. It overwrites `x`."""
    result: Tensor = norm(x.add_(residual))
    return result
