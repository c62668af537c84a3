"""Training one ISC-CI network: first its item layer, then episodes of a shared feature."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

ITEM_UNITS, UNITS = 64, 128
BATCH, QUERIES, RATE = 128, 32, 0.001
ITEM_STEPS, ITEM_RATE, RESTING_INPUT = 1000, 0.03, -3.0


def item_layer(targets: Tensor) -> Tensor:
    """Sigmoid units that learn to predict each item's features. They start off, and stay sparse."""
    inputs = nn.Parameter(RESTING_INPUT + 0.01 * torch.randn(len(targets), ITEM_UNITS))
    reader = nn.Linear(ITEM_UNITS, targets.shape[1])
    reader.bias.data = targets.mean(dim=0).logit(1e-3)
    optimizer = torch.optim.Adam([inputs, *reader.parameters()], ITEM_RATE, fused=True)
    for _ in range(ITEM_STEPS):
        optimizer.zero_grad()
        binary_loss(reader(inputs.sigmoid()), targets).backward()
        optimizer.step()
    return inputs.detach().sigmoid()


class Inference(nn.Module):
    """Everything above the frozen item layer, whose last row pads a lone premise with zeros.

    It learns from standardised inputs, which converges far sooner. `weights` folds that back in.
    """

    def __init__(self, layer: Tensor, features: int) -> None:
        super().__init__()
        self.layer, self.centre, self.spread = layer, layer.mean(dim=0), layer.std(dim=0) + 1e-3
        self.inputs = (torch.cat([layer, torch.zeros(1, ITEM_UNITS)]) - self.centre) / self.spread
        self.context = nn.Linear(ITEM_UNITS, UNITS)
        self.control = nn.Linear(UNITS, UNITS)
        self.query = nn.Linear(ITEM_UNITS, UNITS)
        self.answer = nn.Linear(UNITS, 1, bias=False)
        self.guess = nn.Linear(UNITS, features)

    def loss(self, support: Tensor, queries: Tensor, feature: Tensor, truth: Tensor) -> Tensor:
        """As in the authors' code, the support counts as much as all the other items together."""
        context = self.context(self.inputs[support].mean(dim=1)).relu()
        control = self.control(context)[:, None]
        own, other = (
            self.answer((self.query(self.inputs[items]) + control).relu_())[..., 0]
            for items in (support, queries)
        )
        real = (support < len(self.layer)).float()
        guessing = cross_entropy(self.guess(context), feature)
        return guessing + binary_loss(own, real) + binary_loss(other, truth)

    def weights(self) -> dict[str, NDArray[np.float32]]:
        tensors = self.state_dict() | {"item": self.layer}
        for name in ("context", "query"):
            weight = tensors[f"{name}.weight"] = tensors[f"{name}.weight"] / self.spread
            tensors[f"{name}.bias"] = tensors[f"{name}.bias"] - weight @ self.centre
        return {name: tensor.numpy() for name, tensor in tensors.items()}


def train_network(
    graded: NDArray[np.float32],
    has: NDArray[np.bool_],
    episodes: int,
    seed: int,
    advance: Callable[[float], None],
) -> dict[str, NDArray[np.float32]]:
    """`has` holds the episodes' features. The item layer learns those, and the `graded` ones."""
    torch.manual_seed(seed)
    truth = torch.from_numpy(has.T).float()
    owners, counts = truth.argsort(dim=1, descending=True, stable=True), truth.sum(dim=1).long()
    network = Inference(item_layer(torch.hstack([truth.T, torch.from_numpy(graded)])), len(truth))
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)
    for _ in range(-(-episodes // BATCH)):
        feature = torch.randint(len(truth), (BATCH,))
        count = counts[feature]
        first = (torch.rand(BATCH) * count).long()
        second = (first + 1 + (torch.rand(BATCH) * (count - 1)).long()) % count
        support = owners[feature[:, None], torch.stack([first, second], dim=1)]
        support[BATCH // 2 :, 1] = len(has)  # Half the episodes have one premise.
        queries = torch.randint(len(has), (QUERIES,))  # A few items stand in for all.
        optimizer.zero_grad()
        network.loss(support, queries, feature, truth[feature[:, None], queries]).backward()
        optimizer.step()
        advance(BATCH)
    return network.weights()
