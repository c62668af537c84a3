# mypy: allow-untyped-decorators
"""Triton versions of the steps in `layers.py`, which each pass over GPU memory once."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from inductdb.workers.backends.neural import layers

LONGEST = 32


@triton.jit(do_not_specialize=["rows", "length"])
def _attend(
    qkv: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    length: tl.tensor,
    HEADS: tl.constexpr,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program takes one head, for as many whole sentences as fit in a block of tokens."""
    block, head = tl.program_id(0) // HEADS, tl.program_id(0) % HEADS
    token, used = tl.arange(0, BLOCK), BLOCK // length * length
    row = (block.to(tl.int64) * used + token)[:, None]
    real = (token[:, None] < used) & (row < rows)
    column = (head * SIZE + tl.arange(0, SIZE))[None, :]
    width = HEADS * SIZE
    place = qkv + row * 3 * width + column
    query = tl.load(place, real, 0.0)
    key = tl.load(place + width, real, 0.0)
    value = tl.load(place + 2 * width, real, 0.0)
    # Without `ieee`, Triton would round fp32 to TF32.
    scores = tl.dot(query, tl.trans(key), input_precision="ieee") * SIZE**-0.5
    sentence = token // length
    scores = tl.where(sentence[:, None] == sentence[None, :], scores, float("-inf"))
    weights = tl.exp(scores - tl.max(scores, 1)[:, None])
    weights = (weights / tl.sum(weights, 1)[:, None]).to(value.dtype)
    mixed = tl.dot(weights, value, input_precision="ieee")
    tl.store(out + row * width + column, mixed.to(value.dtype), real)


def attend(qkv: Tensor, heads: int) -> Tensor:
    """Stock kernels tile a sentence's tokens by 64 or more, which is mostly waste at 8."""
    sentences, length, width = len(qkv), qkv.shape[1], qkv.shape[2] // 3
    if length > LONGEST or width // heads not in (16, 32, 64, 128):
        return layers.attend(qkv, heads)
    out = qkv.new_empty(sentences, length, width)
    block = 16 if length <= 16 else LONGEST
    launch = _attend[(triton.cdiv(sentences, block // length) * heads,)]
    with torch.cuda.device(qkv.device):
        sizes = sentences * length, length, heads, width // heads, block
        launch(qkv.contiguous(), out, *sizes, num_warps=1)
    return out


@triton.jit
def _add_and_norm(
    x: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    eps: tl.tensor,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program takes one token."""
    column = tl.arange(0, BLOCK)
    real, place = column < WIDTH, tl.program_id(0).to(tl.int64) * WIDTH + column
    total = tl.load(x + place, real, 0.0).to(tl.float32) + tl.load(residual + place, real, 0.0)
    centred = tl.where(real, total - tl.sum(total) / WIDTH, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred) / WIDTH + eps)
    result = scaled * tl.load(weight + column, real) + tl.load(bias + column, real)
    tl.store(x + place, result, real)


def add_and_norm(x: Tensor, residual: Tensor, norm: torch.nn.LayerNorm) -> Tensor:
    x, width = x.contiguous(), x.shape[-1]
    launch = _add_and_norm[(x.numel() // width,)]
    with torch.cuda.device(x.device):
        sizes = width, triton.next_power_of_2(width)
        launch(x, residual.contiguous(), norm.weight, norm.bias, norm.eps, *sizes, num_warps=2)
    return x
