"""Cross-entropy, perplexity and effective vocabulary. Logarithms are natural, so the unit is the nat (1.44 bits).

The mathematics is in `pick_log_probs`, `cross_entropy`, `perplexity` and `effective_vocabulary`. Most of the rest
checks the arguments, and can be skipped on a first reading.
"""

import math

import torch
from torch import Tensor

IGNORE = -100  # PyTorch's mark for a target that is padding: it only fills a gap in a batch, and is not scored.
LOGITS_IN_CACHE = 500_000  # So many float32 numbers take 2 MB, which fits in a processor's cache.


def cross_entropy(logits: Tensor, targets: Tensor, ignore_index: int = IGNORE) -> float:
    """The mean surprisal of `targets`, in nats per token. A token's surprisal is −log of its predicted probability.

    `logits` (..., V) are raw scores or log-probabilities, never probabilities: for those, pass `probs.log()`.
    `targets` (...) are token ids, and the ones equal to `ignore_index` are neither scored nor counted.
    """
    log_probs = target_log_probs(logits, targets, ignore_index)
    if len(log_probs) == 0:
        raise ValueError("there is nothing to score: the targets are empty or all ignored")
    is_scored = as_tensor(targets, "targets").cpu() != ignore_index
    looks_like_probs = is_distribution(as_tensor(logits, "logits")).cpu()
    if looks_like_probs[is_scored].all():
        raise ValueError("these are probabilities and not logits, since every row sums to 1: pass probs.log() instead")
    # L = −(1/T) Σ log q(x_t | x_<t), where T is the number of tokens that are scored
    return 0.0 - log_probs.mean().item()  # A plain minus sign would turn a loss of 0 into -0.0.


def perplexity(logits: Tensor, targets: Tensor, ignore_index: int = IGNORE) -> float:
    """exp(cross-entropy), from the same arguments: logits, not probabilities. It is at least 1 and can exceed V."""
    return to_perplexity(cross_entropy(logits, targets, ignore_index))


def to_perplexity(nats: float) -> float:
    """exp(nats), or infinity where that is too large for a float."""
    try:
        return math.exp(nats)
    except OverflowError:
        return math.inf


def effective_vocabulary(probs: Tensor) -> Tensor:
    """exp(entropy) of each distribution on the last axis of `probs` (..., V). It lies between 1 and V.

    It says among how many words the model is hesitating: for k equally likely words, it is exactly k.
    """
    probs = as_tensor(probs, "probs")
    if probs.ndim == 0 or probs.shape[-1] == 0:
        raise ValueError(f"probs must have shape (..., V) with V at least 1, not {tuple(probs.shape)}")
    if not is_distribution(probs).all():
        raise ValueError("probs must be non-negative and sum to 1 over the last axis; for logits, take softmax first")
    probs = at_least_float32(probs)
    probs = probs / probs.sum(-1, keepdim=True)  # Rounding may have left the sum slightly different from 1.
    # The entropy is H = −Σ q log q. The function entr(q) is −q log q, and is 0 where q is 0.
    entropy = torch.special.entr(probs).sum(-1)
    return entropy.exp().clamp(1, probs.shape[-1])  # Rounding errors could otherwise cross these bounds.


def is_distribution(rows: Tensor) -> Tensor:
    """For each row of `rows` (..., V): True if no value is negative, and they sum to 1 apart from rounding."""
    tolerance = max(1e-3, 2 * torch.finfo(rows.dtype).eps) if rows.is_floating_point() else 0
    rows = at_least_float32(rows)
    return (rows.amin(-1) >= 0) & ((rows.sum(-1) - 1).abs() <= tolerance)


def target_log_probs(logits: Tensor, targets: Tensor, ignore_index: int = IGNORE) -> Tensor:
    """The log-probability of each target that is not ignored: a flat float64 tensor on the CPU."""
    logits = as_tensor(logits, "logits").detach()
    targets = as_tensor(targets, "targets")
    if logits.ndim == 0 or logits.shape[:-1] != targets.shape:
        raise ValueError(
            f"logits (..., V) and targets (...) do not match: {tuple(logits.shape)} and {tuple(targets.shape)}"
        )
    if targets.numel() == 0:
        return torch.empty(0, dtype=torch.float64)
    targets = as_ids(targets, "targets").to(logits.device)
    scored = targets != ignore_index
    check_ids(targets[scored], logits.shape[-1], "targets")
    log_probs = pick_log_probs(logits, targets.where(scored, 0))  # Padding looks up word 0, and is dropped next.
    log_probs = log_probs[scored].cpu().double()
    check_no_nan(log_probs)
    return log_probs


def pick_log_probs(logits: Tensor, targets: Tensor) -> Tensor:
    """log q(x) = z_x − log Σ exp(z_w), for the logits z (..., V) and each target x (...)."""
    vocab_size = logits.shape[-1]
    all_rows = logits.reshape(-1, vocab_size)
    all_positions = targets.to(logits.device).reshape(-1, 1)
    # A CPU is quickest with a few rows at a time, and a GPU with all of them at once.
    rows_at_once = max(1, LOGITS_IN_CACHE // vocab_size if logits.is_cpu else len(all_rows))
    picked = []
    for rows, positions in zip(all_rows.split(rows_at_once), all_positions.split(rows_at_once), strict=True):
        log_probs = at_least_float32(rows).log_softmax(-1)
        picked.append(log_probs.gather(-1, positions))  # From each row, this takes the number at the target's position.
    return torch.cat(picked).view(targets.shape)


def check_no_nan(log_probs: Tensor) -> None:
    if log_probs.isnan().any():
        raise ValueError("logits must not hold NaN or +inf, and each row needs at least one finite value")


def at_least_float32(values: Tensor) -> Tensor:
    """16-bit floats are too coarse for a loss: rounding log 10,000 to a bfloat16 gives a perplexity of 9,774."""
    return values if values.dtype == torch.float64 else values.float()


def as_tensor(values: object, name: str) -> Tensor:
    try:
        return torch.as_tensor(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be a tensor, or a rectangular list of numbers") from error


def as_ids(ids: Tensor, name: str) -> Tensor:
    if ids.numel() and (ids.is_floating_point() or ids.is_complex() or ids.dtype == torch.bool):
        raise ValueError(f"{name} must be integer ids, not {ids.dtype}")
    return ids.long()


def check_ids(ids: Tensor, count: int, name: str) -> None:
    """Refuse any id that is not from 0 to count − 1. `name` is what the error calls the argument."""
    if ids.numel():
        low, high = map(int, ids.aminmax())
        if low < 0 or high >= count:
            raise ValueError(f"{name} must be ids from 0 to {count - 1}, but one is {low if low < 0 else high}")
