"""The training loop."""

import time
from collections.abc import Callable
from pathlib import Path

from torch import Tensor

from ..models.architectures import map_state
from ..models.neural import State
from ..scoring.evaluation import evaluate
from . import checkpoints
from .state import TrainingState

CHECKPOINT_SECONDS = 120
VALIDATION_COLUMNS = 10


class Trainer(TrainingState):
    def step(self, inputs: Tensor, targets: Tensor, state: State, learning_rate: float) -> tuple[float, float, State]:
        """Learn from one block. Returns its cross-entropy, its unweighted penalty, and the state for the next."""
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["share"]
        self.optimizer.zero_grad()
        cross_entropy, features, state = self.forward(inputs, targets, state)
        penalty = self.penalize(features, targets)
        loss = cross_entropy + self.settings.weight * penalty  # L + λP
        loss.backward()
        self.clip()
        self.optimizer.step()
        # Detaching carries the state's value into the next block, but stops its gradient at the border.
        return cross_entropy.item(), penalty.item(), map_state(Tensor.detach, state)

    def learn(self) -> None:
        position = self.history.steps % len(self.blocks)
        inputs, targets = self.blocks[position]
        state = self.state if position else None  # each epoch starts afresh
        with checkpoints.uninterrupted():
            cross_entropy, penalty, self.state = self.step(inputs, targets, state, self.rate_at(self.history.steps))
            self.record_step(targets.numel(), cross_entropy, penalty)

    def validate(self) -> None:
        self.check_weights()
        score = evaluate(self.model, self.corpus.valid[: self.settings.validation_tokens], VALIDATION_COLUMNS)
        with checkpoints.uninterrupted():
            self.record_validation(score.cross_entropy)

    def run(self, folder: Path, watch: Callable[["Trainer"], None]) -> None:
        """Train from wherever the history stands to the last step, calling `watch` after each step and validation."""
        saved = time.monotonic()
        started = saved - self.history.seconds
        with checkpoints.saved_on_interrupt(self, folder):
            while self.history.steps < self.last_step or self.validation_is_due():
                if validating := self.validation_is_due():
                    self.validate()
                else:
                    self.learn()
                self.history.seconds = time.monotonic() - started
                if validating or time.monotonic() - saved > CHECKPOINT_SECONDS:
                    checkpoints.save(self, folder)
                    saved = time.monotonic()
                watch(self)
