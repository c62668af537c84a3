"""BERT and RoBERTa without what short, unpadded sentences do not need.

Q, K and V come from one product, there is no mask, and the last layer is computed for the first
token alone, which is all that the head reads.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from inductdb.workers.backends.neural.hardware import Hardware
from inductdb.workers.backends.neural.layers import Dense, attend

Attention = Callable[[Tensor, int], Tensor]


def covers(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not config.is_decoder
    )


class Layer:
    def __init__(self, layer: Any, heads: int, hardware: Hardware, attention: Attention) -> None:
        own, self.heads, self.attention = layer.attention.self, heads, attention
        self.qkv = Dense(hardware, own.query, own.key, own.value)
        self.mix = Dense(hardware, layer.attention.output.dense)
        self.widen = Dense(hardware, layer.intermediate.dense)
        self.narrow = Dense(hardware, layer.output.dense)
        self.first_norm = layer.attention.output.LayerNorm.to(hardware.device, hardware.dtype)
        self.second_norm = layer.output.LayerNorm.to(hardware.device, hardware.dtype)

    def __call__(self, x: Tensor, first_only: bool) -> Tensor:
        attended = self.attention(self.qkv(x), self.heads)
        if first_only:
            x, attended = x[:, :1], attended[:, :1].contiguous()
        x = self.first_norm(self.mix(attended).add_(x))
        result: Tensor = self.second_norm(self.narrow(self.widen(x, gelu=True)).add_(x))
        return result


class TunedBert:
    """Takes the model's weights over. Embeddings and head stay in fp32, where they cost little."""

    def __init__(self, model: Any, hardware: Hardware, triton: bool = False) -> None:
        attention: Attention = attend
        if triton and hardware.device.type == "cuda":
            from inductdb.workers.backends.neural.kernels import attend_short

            attention = attend_short
        base, heads = model.eval().base_model, model.config.num_attention_heads
        self.dtype = hardware.dtype
        self.embeddings = base.embeddings.to(hardware.device)
        self.layers = [Layer(layer, heads, hardware, attention) for layer in base.encoder.layer]
        pooler = [base.pooler] if model.config.model_type == "bert" else []
        self.head = torch.nn.Sequential(*pooler, model.classifier).to(hardware.device)

    def __call__(self, ids: Tensor, types: Tensor | None) -> Tensor:
        x = self.embeddings(input_ids=ids, token_type_ids=types).to(self.dtype)
        for layer in self.layers:
            x = layer(x, first_only=layer is self.layers[-1])
        logits: Tensor = self.head(x.float())
        return logits
