"""Many texts as one tree of tokens, so that a language model computes each shared prefix once."""

import sys
from collections.abc import Iterable
from typing import Any

import torch
import transformers
from torch import Tensor

ATTENTION, BLOCK = "inductdb_tree", 32
Tokens = tuple[int, ...]
KeysAndValues = dict[torch.nn.Module, Tensor]


class Tree:
    """Nodes are numbered depth first. So a node's descendants are the nodes up to its `end`."""

    def __init__(self, texts: Iterable[Tokens], device: torch.device) -> None:
        self.last_node: dict[Tokens, int] = {}
        nodes: list[list[int]] = []
        path: list[int] = []
        previous: Tokens = ()
        for text in sorted(set(texts)):
            shared = _shared_length(previous, text)
            for node in path[shared:]:
                nodes[node][2] = len(nodes)
            path[shared:] = range(len(nodes), len(nodes) + len(text) - shared)
            nodes += ([text[depth], depth, sys.maxsize] for depth in range(shared, len(text)))
            self.last_node[text], previous = path[-1], text
        self.tokens, self.depths, self.ends = torch.tensor(nodes, device=device).T


def _shared_length(first: Tokens, second: Tokens) -> int:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


class Stretch:
    """Some consecutive nodes, which go through the model together, after the stretch `before`.

    Attention runs in small blocks of them. A block needs only its own nodes and the ancestors of
    its first, so the work grows with the number of nodes and not with its square.
    """

    def __init__(self, tree: Tree, nodes: slice, before: "Stretch | None") -> None:
        own = torch.arange(nodes.start, nodes.stop, device=tree.ends.device)
        known = torch.cat([before.open_nodes, own]) if before else own
        self.earlier = before.kept if before else {}
        self.kept: KeysAndValues = {}
        self.still_open = (tree.ends[known] > nodes.stop).nonzero()[:, 0]
        self.open_nodes: Tensor = known[self.still_open]
        """Those with descendants yet to come. Each layer's keys and values are `kept` for them."""

        # The last block is filled up with copies of the last node.
        places = torch.arange(len(own) + -len(own) % BLOCK, device=own.device)
        self.queries = places.clamp(max=len(own) - 1).view(-1, BLOCK)
        asking = own[self.queries]
        needed = (known <= asking[:, -1:]) & (tree.ends[known] > asking[:, :1])
        self.keys = needed.byte().topk(int(needed.sum(dim=1).max())).indices
        offered, asking = known[self.keys][:, None, :], asking[:, :, None]
        sees = (offered <= asking) & (asking < tree.ends[offered])
        self.mask = torch.where(sees, 0, torch.finfo(torch.float32).min)[:, None]


def attend(
    layer: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    stretch: Stretch,
    **options: Any,
) -> tuple[Tensor, None]:
    """The model's own attention, block by block. Tensors are (1, head, node, width)."""
    both = torch.cat([key[0], value[0]], dim=-1)
    if stretch.earlier:
        both = torch.cat([stretch.earlier[layer], both], dim=1)
    stretch.kept[layer] = both[:, stretch.still_open]
    keys, values = _blocks(both, stretch.keys).split([key.shape[-1], value.shape[-1]], dim=-1)
    own = sys.modules[type(layer).__module__].eager_attention_forward
    mixed, _ = own(layer, _blocks(query[0], stretch.queries), keys, values, stretch.mask, **options)
    return mixed.flatten(0, 1)[None, : query.shape[2]], None


def _blocks(by_head: Tensor, places: Tensor) -> Tensor:
    chosen = by_head.transpose(0, 1).index_select(0, places.flatten())
    return chosen.view(*places.shape, *chosen.shape[1:]).transpose(1, 2)


transformers.AttentionInterface.register(ATTENTION, attend)
