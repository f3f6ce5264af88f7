"""A run in memory: its parts, and how far it has come. trainer.py has the loop, and checkpoints.py saves this."""

import math
from functools import partial

import torch
from torch import Tensor, nn

from ..data.batching import training_blocks
from ..data.corpus import Corpus
from ..hardware import describe
from ..models.architectures import ARCHITECTURES, build_network, check_protocol
from ..models.neural import State, TiedNetwork
from . import parts
from .fast import FastForward, shorten_step
from .randomness import own_random_numbers, seed_for
from .runs import History
from .sampled import SampledForward
from .settings import Settings


class TrainingState:
    """Building it seeds PyTorch's random numbers."""

    def __init__(
        self,
        settings: Settings,
        corpus: Corpus,
        device: torch.device,
        penalty: nn.Module | None = None,
        architecture: type[nn.Module] | None = None,
    ) -> None:
        self.settings, self.corpus, self.device = settings, corpus, device
        ids = corpus.train[: int(len(corpus.train) * settings.train_fraction)]
        counts = ids.bincount(minlength=len(corpus.vocab)) + 0.5  # the half leaves no word impossible
        self.blocks = training_blocks(ids.to(device), settings.columns, settings.num_steps, corpus.vocab.eos)
        self.scheduled_steps = settings.epochs * len(self.blocks)
        self.last_step = min(self.scheduled_steps, settings.max_steps or self.scheduled_steps)

        torch.manual_seed(settings.seed)
        architecture = architecture or parts.named_architecture(settings)
        shape = settings.width, settings.dropout, settings.layers, settings.num_steps
        self.model = build_network(architecture, corpus.vocab, *shape)
        if settings.initial_bias == "unigram" and isinstance(self.model, TiedNetwork):
            self.model.decoder_bias.data = (counts / counts.sum()).log()
        self.model.to(device)
        with torch.random.fork_rng(devices=[]):  # so that runs of one seed share their dropout masks, penalty or not
            feature_width = check_protocol(self.model, device)
            if penalty is None:
                penalty = parts.build_penalty(settings, len(corpus.vocab), feature_width)
        self.penalty = None if penalty is None else penalty.to(device).train()
        self.learners = nn.ModuleList([self.model] if penalty is None else [self.model, penalty])
        self.optimizer = parts.build_optimizer(settings, self.learners, device)

        # The quick paths reach inside the model, so any other class goes through its own `forward`.
        is_ours = architecture in ARCHITECTURES.values()
        is_fast = is_ours and settings.step == "fast" and device.type == "cpu"
        self.is_estimate = is_ours and settings.samples > 0
        precision = parts.precision_for(settings, device, is_fast)
        self.sampler = torch.Generator().manual_seed(seed_for(settings.seed, "samples"))
        self.forward: parts.Forward = partial(parts.plain_forward, self.model)
        if self.is_estimate:
            self.forward = SampledForward(self.model, counts, settings.samples, self.sampler, is_fast, precision)
        elif is_fast:
            self.forward = FastForward(self.model, getattr(torch, precision))
        self.environment = describe(device) | {"precision": precision, "step": "fast" if is_fast else "plain"}

        self.history = History()
        self.learning_rate = settings.learning_rate
        self.state: State = None
        self.best_weights: dict[str, Tensor] = {}
        self.recent: list[tuple[int, float, float]] = []  # tokens, cross-entropy and penalty since the last validation

    def rate_at(self, step: int) -> float:
        return self.learning_rate * self.settings.rate_factor(step, self.scheduled_steps)

    def penalize(self, features: Tensor, targets: Tensor) -> Tensor:
        if self.penalty is None:
            return features.new_zeros(())
        with own_random_numbers(seed_for(self.settings.seed, "penalty", self.history.steps), self.device):
            return parts.apply_penalty(self.penalty, features, targets)

    def clip(self) -> None:
        """Scale the gradient down to the length `settings.clip`, if it is longer."""
        settings = self.settings
        if not settings.clip:
            return
        if self.environment["step"] == "fast" and settings.optimizer == "sgd" and not settings.weight_decay:
            shorten_step(self.optimizer, self.learners.parameters(), settings.clip)
        else:
            nn.utils.clip_grad_norm_(self.learners.parameters(), settings.clip)

    def record_step(self, tokens: int, cross_entropy: float, penalty: float) -> None:
        self.history.steps += 1
        if not math.isfinite(cross_entropy + penalty):
            raise self.diverged(f"cross-entropy is {cross_entropy:.4g} and the penalty {penalty:.4g}")
        self.recent.append((tokens, cross_entropy, penalty))

    def validation_is_due(self) -> bool:
        steps, every = self.history.steps, self.settings.validate_every or len(self.blocks)
        return bool(self.recent) and (steps % len(self.blocks) == 0 or steps % every == 0 or steps >= self.last_step)

    def record_validation(self, valid: float) -> None:
        """At the end of an epoch, also keep the weights if they are the best, and set the next epoch's rate."""
        if not math.isfinite(valid):
            raise self.diverged(f"validation cross-entropy is {valid}")
        history, (cross_entropy, penalty) = self.history, self.recent_losses()
        history.validations.append({
            "step": history.steps,
            "epoch": history.steps / len(self.blocks),
            "learning_rate": self.rate_at(history.steps - 1),
            "train_cross_entropy": cross_entropy,
            "train_penalty": penalty,
            "valid_cross_entropy": valid,
            **({"train_is_estimate": True} if self.is_estimate else {}),
        })  # fmt: skip
        self.recent = []
        if history.steps % len(self.blocks) == 0:
            losses = [entry["valid_cross_entropy"] for entry in history.epochs()]
            if valid <= min(losses):
                self.best_weights = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
            self.learning_rate = self.settings.learning_rate_in(len(losses), losses)
            history.finished = history.steps == self.scheduled_steps

    def recent_losses(self, steps: int | None = None) -> tuple[float, float]:
        """Mean cross-entropy and penalty per token since the last validation, or over the last `steps` of those."""
        rows = self.recent[-steps:] if steps else self.recent
        tokens, cross_entropy, penalty = torch.tensor(rows, dtype=torch.float64).T
        return float(cross_entropy @ tokens / tokens.sum()), float(penalty @ tokens / tokens.sum())

    def check_weights(self) -> None:
        """A step's loss comes before its update, so it cannot show that the update overflowed."""
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise self.diverged("the weights have overflowed")

    def diverged(self, symptom: str) -> FloatingPointError:
        return FloatingPointError(
            f"the loss is no longer finite at step {self.history.steps}: {symptom}. "
            "Lower the learning rate, the penalty's weight or alpha"
        )
