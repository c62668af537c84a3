"""BERT and RoBERTa without what short, unpadded sentences do not need.

Q, K and V come from one product, there is no mask, and the last layer is computed for the first
token alone, which is all that the head reads.
"""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from inductdb.workers.backends.neural import layers
from inductdb.workers.backends.neural.hardware import Hardware
from inductdb.workers.backends.neural.layers import Dense


def covers(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not config.is_decoder
    )


class Layer:
    def __init__(self, layer: Any, heads: int, hardware: Hardware, steps: ModuleType) -> None:
        own, self.heads, self.steps = layer.attention.self, heads, steps
        self.qkv = Dense(hardware, own.query, own.key, own.value)
        self.mix = Dense(hardware, layer.attention.output.dense)
        self.widen = Dense(hardware, layer.intermediate.dense)
        self.narrow = Dense(hardware, layer.output.dense)
        self.first_norm = layer.attention.output.LayerNorm.to(hardware.device, hardware.dtype)
        self.second_norm = layer.output.LayerNorm.to(hardware.device, hardware.dtype)

    def __call__(self, x: Tensor, first_only: bool) -> Tensor:
        attended = self.steps.attend(self.qkv(x), self.heads)
        if first_only:
            x, attended = x[:, :1], attended[:, :1].contiguous()
        x = self.steps.add_and_norm(self.mix(attended), x, self.first_norm)
        change = self.narrow(self.widen(x, gelu=True))
        result: Tensor = self.steps.add_and_norm(change, x, self.second_norm)
        return result


class TunedBert:
    """Takes the model's weights over. The head stays in fp32, where it costs little."""

    def __init__(self, model: Any, hardware: Hardware) -> None:
        steps: ModuleType = layers
        if hardware.fused:
            from inductdb.workers.backends.neural import kernels

            steps = kernels
        base, heads = model.eval().base_model, model.config.num_attention_heads
        self.embeddings = base.embeddings.to(hardware.device, hardware.dtype)
        self.layers = [Layer(layer, heads, hardware, steps) for layer in base.encoder.layer]
        pooler = [base.pooler] if model.config.model_type == "bert" else []
        self.head = torch.nn.Sequential(*pooler, model.classifier).to(hardware.device)

    def __call__(self, ids: Tensor, types: Tensor | None) -> Tensor:
        x = self.embeddings(input_ids=ids, token_type_ids=types)
        for layer in self.layers:
            x = layer(x, first_only=layer is self.layers[-1])
        logits: Tensor = self.head(x.float())
        return logits
