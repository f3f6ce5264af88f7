"""How many bits the matrix products get: as few as is safe in training, and all of float32's in a reported score."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..core.losses import Loss, exact_loss
from ..core.model import evaluating
from ..core.networks import State, map_state
from .devices import has_native_bfloat16, is_amd
from .fast_lstm import FastLSTM
from .recipes import RECURRENT, is_custom
from .settings import Settings

# Two hidden sizes. From the first on, `FastLSTM` is clearly quicker than PyTorch's kernel for bfloat16. Above the
# second that kernel is slower than float32, and a reader's network may have a kind of LSTM that is left to it.
NARROWEST_FOR_FAST_LSTM = 512
WIDEST_OWN_NETWORK = 1024
LARGE_PRODUCT = 3_000_000  # multiplications. Below this, preparing oneDNN's kernel costs more than it saves.
FEW_ROWS = 256  # Without AVX-512, oneDNN is quicker than MKL only for an input of at most this many rows.
SHORT_SEQUENCE = 4  # tokens
BACKENDS: Any = torch.backends


def choose_precision(settings: Settings, device: torch.device, earlier: str | None = None) -> str:
    """The precision of training's matrix products. Weights, updates, the penalty and the loss stay in float32.

    `earlier` is what this run, or the runs that it is compared with, have used so far. "auto" keeps to it if it can.
    """
    if settings.precision == "auto":
        is_possible = device.type == "cpu" and settings.step == "fast" and has_native_bfloat16()
        is_faster = settings.architecture in RECURRENT
        if is_custom(settings.architecture):
            is_faster = settings.width <= WIDEST_OWN_NETWORK
        preferred = earlier or ("bfloat16" if is_faster else "float32")
        return preferred if is_possible else "float32"
    if settings.precision == "bfloat16" and device.type != "cpu":  # A recorded command should run on any machine.
        warnings.warn(f"lmlib uses bfloat16 only on a CPU: training on {device.type} in float32", stacklevel=2)
        return "float32"
    if settings.precision == "bfloat16" and settings.step == "plain":
        raise ValueError("bfloat16 needs the fast step, which serves subclasses of TiedNetwork: use precision float32")
    return settings.precision


def in_bfloat16(loss: Loss, width: int) -> Loss:
    """The same loss, with its matrix products in bfloat16. What it returns is in float32 again."""
    faster_layers = FastLSTM if width >= NARROWEST_FOR_FAST_LSTM else nullcontext

    def mixed_loss(model: Any, inputs: Tensor, targets: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        with autocast_to_bfloat16(), faster_layers():
            cross_entropy, features, state = loss(model, inputs, targets, state)
        return cross_entropy, features.float(), map_state(widen, state)

    def widen(tensor: Tensor) -> Tensor:
        return tensor.float() if tensor.dtype == torch.bfloat16 else tensor

    return mixed_loss


def runs_in_bfloat16(model: Any, width: int, inputs: Tensor, targets: Tensor) -> bool:
    """A reader's layers may combine the two precisions in a way that PyTorch refuses. Only trying them can tell."""
    loss = in_bfloat16(exact_loss, width)
    try:
        with evaluating(model), torch.enable_grad():
            _, _, state = loss(model, inputs[:2], targets[:2], None)
            loss(model, inputs[:2], targets[:2], state)
    except (RuntimeError, TypeError):
        return False
    return True


@contextmanager
def autocast_to_bfloat16() -> Iterator[None]:
    """Autocast sends an LSTM to oneDNN without asking the processor, which can crash one that lacks bfloat16."""
    use_onednn = BACKENDS.mkldnn.enabled and has_native_bfloat16()
    with temporarily(BACKENDS.mkldnn, "enabled", use_onednn), torch.autocast("cpu", dtype=torch.bfloat16):
        yield


@contextmanager
def allowing_tf32(device: torch.device) -> Iterator[None]:
    """Let a recent NVIDIA card multiply in TF32, which keeps ten bits of mantissa, unless the reader has chosen."""
    with ExitStack() as stack:
        if device.type == "cuda" and BACKENDS.cuda.matmul.fp32_precision == "none":
            stack.enter_context(temporarily(BACKENDS.cuda.matmul, "fp32_precision", "tf32"))
        yield


@contextmanager
def full_precision() -> Iterator[None]:
    """Every reported score is computed inside this. Afterwards, PyTorch's settings are exactly as they were."""
    with ExitStack() as stack:
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        for products in (BACKENDS.cuda.matmul, BACKENDS.mkldnn.matmul):
            if products.fp32_precision not in ("none", "ieee"):
                stack.enter_context(in_true_float32(products))
        # cuDNN's LSTM uses TF32 by default, and neither of PyTorch's two switches for that can be turned off and then
        # put back as it was. Without cuDNN, the LSTM is made of ordinary matrix products.
        stack.enter_context(temporarily(BACKENDS.cudnn, "enabled", False))
        if is_amd() and BACKENDS.mkldnn.is_available() and BACKENDS.mkldnn.enabled:
            stack.enter_context(LinearThroughOneDNN())
        yield


@contextmanager
def continuing_text(new_tokens: int) -> Iterator[None]:
    """As `full_precision`. oneDNN's LSTM rearranges its weights in every call, which a few tokens do not repay."""
    use_onednn = BACKENDS.mkldnn.enabled and new_tokens > SHORT_SEQUENCE
    with full_precision(), temporarily(BACKENDS.mkldnn, "enabled", use_onednn):
        yield


@contextmanager
def in_true_float32(products: Any) -> Iterator[None]:
    """A backend follows the global precision until it is given one of its own. "none" makes it follow again."""
    before = products.fp32_precision
    products.fp32_precision = "ieee"
    try:
        yield
    finally:
        products.fp32_precision = "none"
        if products.fp32_precision != before:
            products.fp32_precision = before


@contextmanager
def temporarily(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def onednn_is_quicker(rows: int, weight: Tensor) -> bool:
    """PyTorch's usual library, MKL, does not use AVX-512 on AMD's processors. oneDNN does, and is twice as fast."""
    if rows * weight.numel() <= LARGE_PRODUCT:
        return False
    return rows <= FEW_ROWS or BACKENDS.cpu.get_cpu_capability() == "AVX512"


class LinearThroughOneDNN(TorchFunctionMode):
    """Inside this, a float32 `F.linear` is computed by oneDNN wherever that is quicker on AMD's processors."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is F.linear and not kwargs and not torch.is_grad_enabled():
            inputs, weight = args[:2]
            is_float32 = weight.is_cpu and weight.ndim == 2 and inputs.dtype == weight.dtype == torch.float32
            if is_float32 and inputs.ndim > 1 and onednn_is_quicker(inputs.shape[:-1].numel(), weight):
                bias = args[2] if len(args) > 2 else None
                return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return function(*args, **(kwargs or {}))
