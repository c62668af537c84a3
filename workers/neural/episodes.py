"""Training one ISC-CI network: first its item layer, then episodes of a shared feature."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

ITEM_UNITS, UNITS = 64, 128
BATCH, QUERIES, RATE = 128, 16, 0.001
ITEM_STEPS, ITEM_RATE = 300, 0.01


def item_layer(features: Tensor) -> Tensor:
    """Sigmoid units that have learnt to predict each item's features."""
    inputs = nn.Parameter(0.01 * torch.randn(len(features), ITEM_UNITS))
    reader = nn.Linear(ITEM_UNITS, features.shape[1])
    optimizer = torch.optim.Adam([inputs, *reader.parameters()], ITEM_RATE, fused=True)
    for _ in range(ITEM_STEPS):
        optimizer.zero_grad()
        binary_loss(reader(inputs.sigmoid()), features).backward()
        optimizer.step()
    return inputs.detach().sigmoid()


class Inference(nn.Module):
    """Everything above the frozen item layer."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.context = nn.Linear(ITEM_UNITS, UNITS)
        self.control = nn.Linear(UNITS, UNITS)
        self.query = nn.Linear(ITEM_UNITS, UNITS)
        self.answer = nn.Linear(UNITS, 1, bias=False)
        self.guess = nn.Linear(UNITS, features)

    def loss(self, support: Tensor, queries: Tensor, feature: Tensor, truth: Tensor) -> Tensor:
        """As in the authors' code, the support counts as much as all the other items together."""
        context = self.context(support.mean(dim=1)).relu()
        control = self.control(context)[:, None]
        own, other = (
            self.answer((self.query(layers) + control).relu_())[..., 0]
            for layers in (support, queries)
        )
        present = support.any(dim=2).float()  # The padding beside a lone premise has no feature.
        guessing = cross_entropy(self.guess(context), feature)
        return guessing + binary_loss(own, present) + binary_loss(other, truth)


def train_network(
    has: NDArray[np.bool_], layer: Tensor, episodes: int, advance: Callable[[float], None]
) -> dict[str, NDArray[np.float32]]:
    """`has` says which item has which feature. Seed torch first."""
    truth = torch.from_numpy(has.T).float()
    owners, counts = truth.argsort(dim=1, descending=True, stable=True), truth.sum(dim=1).long()
    padded = torch.cat([layer, torch.zeros(1, ITEM_UNITS)])
    network = Inference(len(truth))
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)
    for _ in range(-(-episodes // BATCH)):
        feature = torch.randint(len(truth), (BATCH,))
        count = counts[feature]
        first = (torch.rand(BATCH) * count).long()
        second = (first + 1 + (torch.rand(BATCH) * (count - 1)).long()) % count
        support = owners[feature[:, None], torch.stack([first, second], dim=1)]
        support[BATCH // 2 :, 1] = len(layer)  # Half the episodes have one premise.
        # A few items, shared by the batch, stand in for all.
        queries = torch.randint(len(layer), (QUERIES,))
        optimizer.zero_grad()
        answers = truth[feature[:, None], queries]
        network.loss(padded[support], layer[queries], feature, answers).backward()
        optimizer.step()
        advance(BATCH)
    weights = network.state_dict() | {"item": layer}
    return {name: tensor.numpy() for name, tensor in weights.items()}
