"""Computing in fp32 with weights that stay as they were saved, which is mostly in 16 bits.

Each is converted when it is used. The results are those of `model.float()`, in half its memory.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrize import register_parametrization

VALUES_AT_ONCE = {"cpu": 2**21, "cuda": 2**27}


class Widen(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


def compute_in_fp32(model: nn.Module) -> None:
    """Call it once the model is on its device."""
    for module in list(model.modules()):
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, buffer.float() if buffer.is_floating_point() else buffer)
        # The table of words can be a fifth of a model, so it is never converted whole.
        if type(module) is nn.Embedding:
            module.forward = partial(_look_up, module.weight)  # type: ignore[method-assign]
        if type(module) is nn.Linear and module.weight.dtype != torch.float32:
            module.forward = partial(_linear, module.weight, module.bias)  # type: ignore[method-assign]
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.is_floating_point() and weight.dtype != torch.float32:
                register_parametrization(module, name, Widen(), unsafe=True)


def _look_up(table: Tensor, ids: Tensor) -> Tensor:
    return functional.embedding(ids, table).float()


def _linear(weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    rows = VALUES_AT_ONCE[weight.device.type] // weight.shape[1]
    parts = [functional.linear(x, part.float()) for part in weight.split(rows)]
    result = parts[0] if len(parts) == 1 else torch.cat(parts, dim=-1)
    return result if bias is None else result.add_(bias)
