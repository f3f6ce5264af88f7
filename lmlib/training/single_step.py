"""A step of plain SGD outside any run, for programs that write their own loop. lmlib's loop is in trainer.py."""

import torch
from torch import Tensor, nn

from ..models.architectures import map_state
from ..models.neural import State, TiedNetwork
from .fast import FastForward
from .parts import apply_penalty, plain_forward


class Step:
    """Lowers cross-entropy + weight × penalty, one block at a time."""

    def __init__(self, model: nn.Module, penalty: nn.Module | None, weight: float, clip: float) -> None:
        self.model, self.penalty, self.weight, self.clip = model, penalty, weight, clip
        self.parameters = list(nn.ModuleList([model] if penalty is None else [model, penalty]).parameters())
        self.optimizer = torch.optim.SGD(self.parameters)

    def __call__(
        self, inputs: Tensor, targets: Tensor, state: State, learning_rate: float
    ) -> tuple[float, float, State]:
        cross_entropy, penalty, state = self.backpropagate(inputs, targets, state)
        self.descend(learning_rate)
        return cross_entropy.item(), penalty.item(), map_state(Tensor.detach, state)

    def backpropagate(self, inputs: Tensor, targets: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        self.forget_gradients()
        cross_entropy, features, state = self.forward(inputs, targets, state)
        penalty = self.penalize(features, targets)
        (cross_entropy + self.weight * penalty).backward()
        return cross_entropy, penalty, state

    def forward(self, inputs: Tensor, targets: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        return plain_forward(self.model, inputs, targets, state)

    def descend(self, learning_rate: float) -> None:
        nn.utils.clip_grad_norm_(self.parameters, self.clip)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()

    def forget_gradients(self) -> None:
        self.optimizer.zero_grad()

    def penalize(self, features: Tensor, targets: Tensor) -> Tensor:
        return features.new_zeros(()) if self.penalty is None else apply_penalty(self.penalty, features, targets)


class FastStep(Step, FastForward):  # type: ignore[misc]
    """The same, with the gradients of fast.py."""

    def __init__(
        self, model: TiedNetwork, penalty: nn.Module | None, weight: float, clip: float, dtype: torch.dtype
    ) -> None:
        Step.__init__(self, model, penalty, weight, clip)
        FastForward.__init__(self, model, dtype)

    forward = FastForward.__call__
