"""A run in memory. It drives the loop of core/training.py epoch by epoch, validates, and keeps the history."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..core.batching import training_batches
from ..core.corpus import word_counts
from ..core.metrics import to_perplexity
from ..core.networks import State
from ..core.schedules import fixed_schedule, linear_schedule, plateau_schedule
from ..core.scoring import text_cross_entropy
from ..core.training import Step, train_steps
from ..text.corpus import Corpus
from .architectures import check_protocol
from .devices import describe
from .fast_losses import FusedLoss, RepeatableSampledSoftmax
from .history import History, RunningLosses
from .identity import attribute_digests
from .parts import GuardedPenalty, OwnParts, build_loss, build_network, build_optimizer, build_penalty
from .precision import choose_precision, full_precision, in_bfloat16, runs_in_bfloat16
from .randomness import RandomStream, forked, set_seed
from .settings import Settings

VALIDATION_COLUMNS = 10


class Validation(NamedTuple):
    cross_entropy: float


class Trainer:
    """Building one seeds PyTorch's random numbers, which the run then draws from.

    `earlier_precision` is the precision that "auto" should keep to, as `choose_precision` explains.
    """

    def __init__(
        self,
        settings: Settings,
        corpus: Corpus,
        device: torch.device,
        own: OwnParts = OwnParts(),  # noqa: B008 (a tuple cannot be changed)
        earlier_precision: str | None = None,
    ) -> None:
        self.settings, self.corpus, self.device, self.own = settings, corpus, device, own
        ids = settings.part_to_train_on(corpus.train)
        counts = word_counts(ids, len(corpus.vocab))
        self.batches = training_batches(ids.to(device), settings.columns, settings.num_steps, corpus.vocab.eos)
        total_steps = settings.epochs * len(self.batches)
        self.history = History(total_steps=total_steps)
        self.last_step = min(total_steps, settings.max_steps or total_steps)

        set_seed(settings.seed, device)
        self.model = build_network(settings, corpus.vocab, own.architecture)
        if settings.initial_bias == "unigram":
            self.model.start_at_unigram(counts)
        self.model.to(device)

        precision = choose_precision(settings, device, earlier_precision)
        with forked(device):  # Runs of one seed must get the same dropout masks, whatever their penalties draw here.
            feature_size = check_protocol(self.model, device)
            self.penalty = build_penalty(settings, own.penalty, len(corpus.vocab), feature_size).to(device)
            is_untried = own.architecture is not None and settings.precision == "auto" and precision == "bfloat16"
            if is_untried and not runs_in_bfloat16(self.model, settings.width, *self.batches[0]):
                precision = "float32"
        # A checkpoint compares a reader's penalty with these digests, to see which attributes training has changed.
        self.initial_digests = {} if own.penalty is None else attribute_digests(self.penalty)
        self.penalty_random = RandomStream(settings.seed, "penalty", device)

        learners = nn.ModuleList([self.model, self.penalty])
        self.parameters = list(learners.parameters())
        self.optimizer = build_optimizer(settings, own, learners, device)
        self.peak_rate = settings.learning_rate or float(self.optimizer.param_groups[0]["lr"])
        if settings.optimizer == "lazy-adamw" and settings.samples and not settings.clip and device.type == "cpu":
            self.model.embedding.sparse = True  # Its gradient then holds only the used rows. Clipping cannot take that.

        loss = build_loss(settings, own, counts, getattr(torch, precision), device)
        self.loss = in_bfloat16(loss, settings.width) if precision == "bfloat16" else loss
        self.sampler = loss if isinstance(loss, RepeatableSampledSoftmax) else None
        step = "sampled" if settings.samples else "fast" if isinstance(loss, FusedLoss) else "plain"
        self.environment = describe(device) | {"precision": precision, "step": step}

        self.losses = RunningLosses(device)
        self.state: State = None  # what the model carries from one batch to the next
        self.best_weights: dict[str, Tensor] = {}

    def steps(self) -> Iterator[Step | Validation]:
        """Train from wherever the history stands to the last step. This yields after each update and validation."""
        if self.validation_is_due():  # The weights are another run's, or this run was stopped just before validating.
            yield self.validate()
        while self.steps_left:
            for step in self.rest_of_epoch():
                yield self.advance(step)
                if self.validation_is_due():
                    yield self.validate()

    def rest_of_epoch(self) -> Iterator[Step]:
        position = self.history.steps % len(self.batches)  # It is 0 unless the run resumes in the middle of an epoch.
        return train_steps(
            self.model,
            self.batches[position : position + self.steps_left],
            self.loss,
            self.optimizer,
            penalty=self.penalty if self.own.penalty is None else GuardedPenalty(self.penalty, self.penalty_random),
            coefficient=self.settings.weight,
            clip=self.settings.clip,
            schedule=self.schedule,
            first_step=self.history.steps,
            state=self.state if position else None,
        )

    @property
    def steps_left(self) -> int:
        return max(self.last_step - self.history.steps, 0)

    def schedule(self, step: int) -> float:
        if self.settings.schedule == "linear":
            return linear_schedule(step, self.settings.epochs * len(self.batches))
        if self.settings.schedule == "fixed":
            return fixed_schedule(step // len(self.batches), self.settings.epochs)
        return plateau_schedule(self.history.epoch_losses())

    def advance(self, step: Step) -> Step:
        """Count the step, keep its state, and add its losses to those since the last validation."""
        if self.history.is_validated():
            self.losses.clear()
        self.history.steps += 1
        self.state = step.state
        self.losses.add(step)
        # Reading a loss would make the CPU wait for a GPU, so there the next validation or checkpoint checks instead.
        if self.device.type == "cpu" and not math.isfinite(step.cross_entropy + step.penalty):
            raise self.diverged(f"cross-entropy is {step.cross_entropy:.4g} and the penalty {step.penalty:.4g}")
        return step

    def validation_is_due(self) -> bool:
        steps = self.history.steps
        if self.history.is_validated():
            return False
        if steps == 0:  # Weights from another run are validated first, and count as the best until they are beaten.
            return self.settings.start_from is not None
        every = self.settings.validate_every or len(self.batches)
        return steps % len(self.batches) == 0 or steps % every == 0 or not self.steps_left

    def validate(self) -> Validation:
        """Score the validation text. At the end of an epoch, also keep the weights if they are the best so far."""
        self.check_finite()
        text = self.corpus.valid[: self.settings.validation_tokens]
        with full_precision():
            valid = text_cross_entropy(self.model, text, VALIDATION_COLUMNS)
        if not math.isfinite(to_perplexity(valid)):
            raise self.diverged(f"validation cross-entropy is {valid:.4g}, and perplexity {to_perplexity(valid)}")

        history = self.history
        epoch = history.steps / len(self.batches)
        if epoch.is_integer() and valid <= min(history.epoch_losses(), default=math.inf):
            self.best_weights = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
        history.finished = epoch == self.settings.epochs
        latest_rate = self.peak_rate * self.schedule(max(history.steps - 1, 0))
        history.add_validation(epoch, latest_rate, self.losses, valid, is_estimate=self.settings.samples > 0)
        return Validation(valid)

    def check_finite(self) -> None:
        """A step's loss is computed before its update, so it cannot show that the update overflowed."""
        if not all(tensor.isfinite().all() for tensor in (self.losses.sums, *self.model.parameters())):
            raise self.diverged("the weights or the losses have overflowed")

    def diverged(self, symptom: str) -> FloatingPointError:
        return FloatingPointError(
            f"the loss is no longer finite at step {self.history.steps}: {symptom}. "
            "Lower the learning rate, the penalty's weight or alpha"
        )
