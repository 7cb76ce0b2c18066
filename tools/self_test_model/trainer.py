"""Optimises a module for a set number of seconds."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .muon import Muon

Loss = Callable[[Any], Tensor]

AVERAGE_RATE = 0.005
WARM_UP_STEPS = 150
REPORTS = 8


@dataclass(frozen=True)
class Phase:
    """One run of the optimiser, whose learning rate ends at zero."""

    name: str
    seconds: float
    learning_rate: float
    cuda_graph: bool


def working_dtype(device: torch.device) -> torch.dtype:
    """Returns the type of the forward and backward passes."""
    return torch.bfloat16 if device.type == "cuda" else torch.float32


def _is_hidden_matrix(name: str, weight: Tensor) -> bool:
    is_table = name.endswith("_embedding.weight")
    return weight.ndim > 1 and min(weight.shape[:2]) >= 32 and not is_table


class _Step:
    """One update of fp32 weights through a working copy.

    Autocast would run every norm in fp32, and memory traffic is what limits these narrow networks.
    """

    def __init__(self, module: nn.Module, loss: Loss) -> None:
        self.weights: list[Tensor] = [weight.detach() for weight in module.parameters()]
        self.average = [weight.clone() for weight in self.weights]
        device = self.weights[0].device
        self.learning_rate = torch.zeros((), device=device)
        self.loss_sum = torch.zeros((), device=device)
        self._loss = loss
        self._working = copy.deepcopy(module).to(working_dtype(device))
        self._gradients = [torch.zeros_like(weight) for weight in self.weights]
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        names = dict(module.named_parameters())
        for name, weight, gradient in zip(names, self.weights, self._gradients, strict=True):
            weight.grad = gradient
            (matrices if _is_hidden_matrix(name, weight) else others).append(weight)
        self._muon = Muon(matrices, self.learning_rate)
        self._adam = torch.optim.AdamW(
            others,
            lr=self.learning_rate,
            betas=(0.9, 0.99),
            weight_decay=0,
            fused=True,
            capturable=device.type == "cuda",
        )

    def __call__(self) -> None:
        working: list[Tensor] = list(self._working.parameters())
        loss = self._loss(self._working)
        gradients = torch.autograd.grad(loss, working)
        with torch.no_grad():
            torch._foreach_copy_(self._gradients, [g.contiguous() for g in gradients])
            nn.utils.clip_grad_norm_(self.weights, 1.0)
            self._muon.step()
            self._adam.step()
            torch._foreach_copy_(working, self.weights)
            torch._foreach_lerp_(self.average, self.weights, AVERAGE_RATE)
            self.loss_sum += loss


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """Records a step as a CUDA graph: launching its kernels takes longer than running them."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


def train(module: nn.Module, loss: Loss, phase: Phase) -> None:
    """Minimises `loss(module)`, and leaves the moving average of the weights in `module`."""
    start = time.monotonic()
    step = _Step(module, loss)
    run = _captured(step) if phase.cuda_graph else step
    steps = reported_steps = reports = 0
    step.loss_sum.zero_()
    while (progress := (time.monotonic() - start) / phase.seconds) < 1:
        steps += 1
        share = min(steps / WARM_UP_STEPS, 1, (1 - progress) / 0.8)
        step.learning_rate.fill_(phase.learning_rate * share)
        run()
        # Reading the loss also keeps the host's clock from running ahead of the device.
        if steps % 10 == 0 and not math.isfinite(step.loss_sum.item()):
            raise FloatingPointError(f"{phase.name} diverged at step {steps}. Try another seed.")
        if progress * REPORTS > reports + 0.9:
            mean = step.loss_sum.item() / (steps - reported_steps)
            print(f"{phase.name}: {progress:4.0%}, step {steps}, loss {mean:.5f}", flush=True)
            step.loss_sum.zero_()
            reported_steps, reports = steps, reports + 1
    torch._foreach_copy_(step.weights, step.average)
    print(f"{phase.name}: {steps} steps", flush=True)
