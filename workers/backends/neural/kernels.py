# mypy: allow-untyped-decorators
"""A Triton attention kernel for short sentences, used only with `INDUCTDB_TRITON=1`.

Stock kernels tile the tokens by 64 or more, which is mostly waste at 8 tokens a sentence.
"""

import torch
import triton
import triton.language as tl

from inductdb.workers.backends.neural.layers import attend

LONGEST = 32


@triton.jit
def _attend(
    qkv: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    HEADS: tl.constexpr,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each sentence and head."""
    sentence, head = tl.program_id(0) // HEADS, tl.program_id(0) % HEADS
    token = tl.arange(0, BLOCK)
    real = token < length
    row = (sentence.to(tl.int64) * length + token)[:, None]
    column = (head * SIZE + tl.arange(0, SIZE))[None, :]
    width = HEADS * SIZE
    place = qkv + row * 3 * width + column
    query = tl.load(place, real[:, None], 0.0)
    key = tl.load(place + width, real[:, None], 0.0)
    value = tl.load(place + 2 * width, real[:, None], 0.0)
    scores = tl.where(real[None, :], tl.dot(query, tl.trans(key)) * SIZE**-0.5, float("-inf"))
    weights = tl.exp(scores - tl.max(scores, 1)[:, None])
    mixed = tl.dot((weights / tl.sum(weights, 1)[:, None]).to(value.dtype), value)
    tl.store(out + row * width + column, mixed.to(value.dtype), real[:, None])


def attend_short(qkv: torch.Tensor, heads: int) -> torch.Tensor:
    sentences, length, width = len(qkv), qkv.shape[1], qkv.shape[2] // 3
    if length > LONGEST or width // heads not in (16, 32, 64, 128):
        return attend(qkv, heads)
    out = qkv.new_empty(sentences, length, width)
    block = 16 if length <= 16 else LONGEST
    launch = _attend[(sentences * heads,)]
    launch(qkv.contiguous(), out, length, heads, width // heads, block, num_warps=1)
    return out
