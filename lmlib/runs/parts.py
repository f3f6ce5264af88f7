"""From settings to the objects that the training loop takes: a network, a penalty, a loss and an optimizer."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..core.corpus import Vocabulary
from ..core.losses import Loss, exact_loss
from ..core.penalties import AngleLoss, NoPenalty, NormalizedCenterLoss, PlainCenterLoss, ShrinkageLoss
from .architectures import ARCHITECTURES, instantiate
from .fast_losses import FusedLoss, FusedSampledSoftmax, RepeatableSampledSoftmax
from .lazy import LazyAdamW
from .randomness import RandomStream, seeded
from .recipes import is_custom
from .settings import Settings

# These were chosen on PTB's validation text. A large ε keeps a rare word's tiny gradients from becoming full steps.
ADAMW_BETAS = (0.5, 0.998)
ADAMW_EPSILON = 1e-5
# The layers get this share of the learning rate. They learn from every token, and a word's vector only now and then.
ADAMW_LAYER_SHARE = 0.25


class OwnParts(NamedTuple):
    """The objects that a reader passed in place of lmlib's own. A run's settings hold only their names."""

    architecture: type[nn.Module] | None = None
    penalty: Callable[..., Any] | None = None  # a module, or something that builds one
    loss: Callable[[Tensor, Tensor], Tensor] | None = None
    optimizer: Callable[..., torch.optim.Optimizer] | None = None

    def given(self) -> dict[str, Any]:
        return {role: part for role, part in self._asdict().items() if part is not None}


def check_all_given(settings: Settings, own: OwnParts) -> None:
    for role, part in own._asdict().items():
        if part is None and is_custom(getattr(settings, role)):
            raise ValueError(f"{getattr(settings, role)} is your own {role}: pass it to lmlib.train as `{role}`")


def build_network(settings: Settings, vocab: Vocabulary, own_class: type[nn.Module] | None) -> Any:
    network_class = own_class or ARCHITECTURES[settings.architecture]
    network = instantiate(network_class, vocab, settings.width, settings.dropout, settings.layers)
    if own_class is not None:  # A reader's network may be unable to take a longer sequence than it was trained on.
        network.max_seq_len = settings.num_steps
    if settings.recurrent_dropout:
        network.recurrent_dropout = settings.recurrent_dropout
    return network


def build_penalty(settings: Settings, own_penalty: Any, vocab_size: int, feature_size: int) -> nn.Module:
    if isinstance(own_penalty, nn.Module):
        return own_penalty.train()
    if own_penalty is not None:
        with seeded(settings.seed):
            return call_penalty_class(own_penalty, vocab_size, feature_size)
    match settings.penalty:
        case "center":
            return NormalizedCenterLoss(vocab_size, feature_size, settings.alpha)
        case "plain-center":
            return PlainCenterLoss(vocab_size, feature_size, settings.alpha, settings.center_update)
        case "angle":
            return AngleLoss(vocab_size, feature_size, settings.alpha)
        case "shrinkage":
            return ShrinkageLoss()
    return NoPenalty()


def call_penalty_class(penalty_class: Callable[..., Any], vocab_size: int, feature_size: int) -> nn.Module:
    """A reader's class takes no arguments, or else V and the size of the features, as lmlib's center losses do."""
    parameters = inspect.signature(penalty_class).parameters.values()
    required = [each for each in parameters if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD]
    penalty = None
    if not required:
        penalty = penalty_class()
    elif len(required) == 2 and not inspect.isfunction(penalty_class):  # Such a function would be expecting (h, y).
        penalty = penalty_class(vocab_size, feature_size)
    if not isinstance(penalty, nn.Module):
        raise ValueError(
            "a penalty must be one of lmlib's names, a torch.nn.Module, or the class of one that takes no arguments "
            "or (num_classes, dim). Give a class any others with functools.partial"
        )
    return penalty


class GuardedPenalty(nn.Module):
    """A reader's penalty, which must return one number. Its random numbers cannot change the run's dropout masks."""

    def __init__(self, module: nn.Module, random: RandomStream) -> None:
        super().__init__()
        self.module = module
        self.random = random

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        with self.random.drawing():
            value = self.module(features, labels)
        return one_number(value, "a penalty").to(features)


def one_number(value: Any, what: str) -> Tensor:
    if value is None:
        raise ValueError(f"{what} must return a tensor of one number, but it returned None: is a `return` missing?")
    if not isinstance(value, Tensor):
        raise ValueError(
            f"{what} must return a tensor of one number, but it returned a {type(value).__name__}, which has no "
            "gradient: leave out .item() and float()"
        )
    if value.numel() != 1:
        raise ValueError(f"{what} must return a tensor of one number: take the mean over the batch")
    return value.reshape(())


def build_loss(settings: Settings, own: OwnParts, counts: Tensor, dtype: torch.dtype, device: torch.device) -> Loss:
    if own.loss is not None:
        return partial(exact_loss, criterion=partial(call_own_loss, own.loss))
    if settings.samples:
        random = RandomStream(settings.seed, "samples", device)
        if dtype == torch.bfloat16:
            return FusedSampledSoftmax(counts, settings.samples, random, dtype)
        return RepeatableSampledSoftmax(counts, settings.samples, random)
    if settings.step == "fast" and device.type == "cpu":
        return FusedLoss(dtype)
    return exact_loss


def call_own_loss(own_loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, targets: Tensor) -> Tensor:
    value = one_number(own_loss(logits, targets), "a loss")
    if not value.requires_grad:
        raise ValueError("this loss has no gradient, so nothing would be learned: leave out .detach() and .item()")
    return value


def build_optimizer(
    settings: Settings, own: OwnParts, learners: nn.Module, device: torch.device
) -> torch.optim.Optimizer:
    """`learners` holds the network and the penalty, which may have parameters too."""
    if own.optimizer is not None:
        optimizer = own.optimizer(list(learners.parameters()))
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise ValueError("optimizer must be a function that takes the parameters and returns a torch optimizer")
        return optimizer

    # Parameters that get the same treatment share a group, because a group is updated in one call.
    embeddings = {module.weight for module in learners.modules() if isinstance(module, nn.Embedding)}
    members = defaultdict(list)
    for name, parameter in learners.named_parameters():
        is_embedding = parameter in embeddings
        rate = settings.learning_rate
        if settings.optimizer != "sgd" and not is_embedding and not name.endswith("decoder_bias"):
            rate *= ADAMW_LAYER_SHARE
        decay = settings.weight_decay if parameter.ndim > 1 else 0.0  # Biases do not decay.
        members[rate, decay, is_embedding].append(parameter)
    groups = [
        {"params": parameters, "lr": rate, "weight_decay": decay, "is_embedding": is_embedding}
        for (rate, decay, is_embedding), parameters in members.items()
    ]

    # PyTorch's fused optimizers are the quickest, but they refuse sparse gradients and complex numbers.
    is_unusual = any(getattr(module, "sparse", False) for module in learners.modules())
    is_unusual = is_unusual or any(parameter.is_complex() for parameter in learners.parameters())
    fused = device.type in ("cpu", "cuda") and not is_unusual
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, fused=fused)
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(groups, betas=ADAMW_BETAS, eps=ADAMW_EPSILON, fused=fused)
    return LazyAdamW(groups, betas=ADAMW_BETAS, eps=ADAMW_EPSILON, fused=fused)
