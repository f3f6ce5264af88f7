"""From settings to the parts of the loop, in their plain forms."""

import warnings
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..hardware import choose_precision
from ..models.architectures import ARCHITECTURES
from ..models.neural import State
from ..penalties import AngleLoss, NormalizedCenterLoss, PlainCenterLoss, ShrinkageLoss
from .settings import Settings

Forward = Callable[[Tensor, Tensor, State], tuple[Tensor, Tensor, State]]

# Chosen on PTB's validation text. A large ε keeps a rare word's tiny gradients from being scaled up to full steps.
ADAMW_BETAS, ADAMW_EPSILON = (0.5, 0.998), 1e-5
ADAMW_LAYER_SHARE = 0.25  # of the rate: the layers learn at every token, and a word's vector only now and then


def plain_forward(model: nn.Module, inputs: Tensor, targets: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
    """A block's cross-entropy, its features and the next state. fast.py and sampled.py stand in for this call."""
    logits, features, state = model(inputs, state)
    return F.cross_entropy(logits.flatten(0, 1), targets.flatten()), features, state


def apply_penalty(penalty: nn.Module, features: Tensor, targets: Tensor) -> Tensor:
    value = penalty(features.flatten(0, 1), targets.flatten())  # (N, D) and (N,)
    if not isinstance(value, Tensor) or value.numel() != 1:
        raise ValueError("a penalty must return a tensor of one number: take the mean over the batch")
    return value.squeeze()


def named_architecture(settings: Settings) -> type[nn.Module]:
    if settings.architecture not in ARCHITECTURES:
        raise ValueError(f"the model {settings.architecture} is your own class: pass it as `architecture`")
    return ARCHITECTURES[settings.architecture]


def build_penalty(settings: Settings, vocab_size: int, feature_width: int | None = None) -> nn.Module | None:
    centers = (vocab_size, feature_width or settings.width, settings.alpha)
    match settings.penalty:
        case "none":
            return None
        case "center":
            return NormalizedCenterLoss(*centers)
        case "plain-center":
            return PlainCenterLoss(*centers, update=settings.center_update)
        case "shrinkage":
            return ShrinkageLoss()
        case "angle":
            return AngleLoss(*centers)
    raise ValueError(f"the penalty {settings.penalty} is your own module: pass it to lmlib.train as `penalty`")


def build_optimizer(settings: Settings, learners: nn.Module, device: torch.device) -> torch.optim.Optimizer:
    """Each group has its `share` of the learning rate. Weight decay spares biases and other vectors."""
    embeddings = {module.weight for module in learners.modules() if isinstance(module, nn.Embedding)}
    groups = []
    for name, parameter in learners.named_parameters():
        is_by_word = parameter in embeddings or name.endswith("decoder_bias")
        share = 1.0 if is_by_word or settings.optimizer == "sgd" else ADAMW_LAYER_SHARE
        decay = settings.weight_decay if parameter.ndim > 1 else 0.0
        groups.append({"params": [parameter], "share": share, "weight_decay": decay})
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups)
    return torch.optim.AdamW(groups, betas=ADAMW_BETAS, eps=ADAMW_EPSILON, fused=device.type in ("cpu", "cuda"))


def precision_for(settings: Settings, device: torch.device, is_fast: bool) -> str:
    if settings.precision == "bfloat16" and device.type != "cpu":  # so that a recorded command runs on any machine
        warnings.warn(f"lmlib uses bfloat16 only on a CPU: training on {device.type} in float32", stacklevel=2)
        return "float32"
    if settings.precision == "auto" and (settings.samples or settings.architecture != "lstm"):
        return "float32"  # bfloat16's gain has been measured only for an LSTM with the exact softmax
    return choose_precision(settings.precision, is_fast)
