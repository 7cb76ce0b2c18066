"""Muon: momentum whose update is orthogonalised, which suits a run of only minutes."""

import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.02


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Drives the singular values of [batch, rows, columns] towards 1 by Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class Muon:
    """Updates weights of one shape together, as small kernels cost more than their arithmetic."""

    def __init__(self, weights: Sequence[Tensor], learning_rate: Tensor) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        self._groups = [(g, g[0].new_zeros(len(g), *g[0].shape)) for g in by_shape.values()]
        self._learning_rate = learning_rate

    def step(self) -> None:
        """Applies each weight's `grad`."""
        for weights, momentum in self._groups:
            gradient = torch.stack([w.grad for w in weights if w.grad is not None])
            momentum.lerp_(gradient, 1 - MOMENTUM)
            update = _orthogonalised(gradient.lerp(momentum, MOMENTUM).flatten(2))
            # This gives the update AdamW's usual size, so that one learning rate serves both.
            update = update * (0.2 * math.sqrt(max(update.shape[1:])))
            update = WEIGHT_DECAY * torch.stack(weights) + update.reshape(momentum.shape)
            torch._foreach_sub_(weights, (update * self._learning_rate).contiguous().unbind())
