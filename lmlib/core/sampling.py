"""Writing new text: turn the logits into a distribution, draw a token from it, and give that token to the model."""

import sys
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .metrics import check_no_nan
from .model import LanguageModel, evaluating

# Probabilities are rounded, so ten words of 0.1 may add up to 0.9999999. Top-p forgives a shortfall this small.
ROUNDING = 1e-6


def temper(logits: Tensor, temperature: float) -> Tensor:
    """softmax(logits / temperature), in float64. A temperature below 1 sharpens the distribution; above 1 flattens it.

    At 0 the likeliest token gets all the probability. At infinity every possible token gets the same.
    """
    if temperature is None or not temperature >= 0:
        raise ValueError(f"temperature must be at least 0, not {temperature}")
    logits = logits.cpu().double()
    largest = logits.amax(-1, keepdim=True)
    check_no_nan(largest - largest)  # x − x is NaN when x is infinite or NaN, and softmax cannot use such a row.
    if temperature == 0:
        return F.one_hot(logits.argmax(-1), logits.shape[-1]).double()
    # Subtracting the largest logit does not change the softmax, and it stops a tiny temperature from overflowing.
    gaps = logits - largest
    # An impossible token has a gap of −∞, and −∞ / ∞ would be NaN. So the largest float stands in for infinity.
    gaps /= min(float(temperature), sys.float_info.max)
    return gaps.softmax(-1)


def sampling_distribution(
    logits: Tensor, temperature: float = 1.0, top_k: int | None = None, top_p: float | None = None
) -> Tensor:
    """Apply the temperature, keep the `top_k` likeliest tokens, and of those the fewest that add up to `top_p`.

    What is kept is rescaled to sum to 1 after each step. So a `top_p` of 0.7 turns (0.5, 0.3, 0.2) into (5/8, 3/8, 0).
    """
    if top_k is not None and (not isinstance(top_k, Integral) or isinstance(top_k, bool) or top_k < 1):
        raise ValueError(f"top_k must be a whole number of at least 1, not {top_k!r}")
    if top_p is not None and not (isinstance(top_p, Real) and 0 < top_p <= 1):
        raise ValueError(f"top_p must be above 0 and at most 1, not {top_p!r}")
    probs = temper(logits, temperature)
    if top_k is None and top_p in (None, 1):
        return probs

    # Rank the tokens, likeliest first. We sort the logits, because an extreme temperature makes probabilities equal.
    order = logits.cpu().argsort(dim=-1, descending=True, stable=True)
    ranked = probs.gather(-1, order)
    if top_k is not None:
        ranked[..., min(top_k, ranked.shape[-1]) :] = 0
    if top_p is not None and top_p < 1:
        # A token is dropped if the tokens that are likelier than it have already reached top_p.
        sum_before = ranked.cumsum(-1) - ranked
        share_before = sum_before / ranked.sum(-1, keepdim=True)
        ranked[share_before >= top_p * (1 - ROUNDING)] = 0
    ranked /= ranked.sum(-1, keepdim=True)
    return torch.zeros_like(probs).scatter(-1, order, ranked)  # This puts the tokens back in the order of their ids.


def next_logits(model: LanguageModel, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
    """Give the model some more tokens. Returns the logits (V,) for the token after them, and the new state."""
    column = ids[:, None]  # a batch that holds one text, of shape (seq_len, 1)
    with evaluating(model):
        for inputs in column.split(model.steps_at_once(1)):
            logits, state = model.predict(inputs, state)
    return logits[-1, 0], state


def sample(
    model: LanguageModel,
    prompt: Tensor,
    distribution: Callable[[Tensor], Tensor] = sampling_distribution,
    generator: torch.Generator | None = None,
) -> Iterator[int]:
    """Yield ids without end, to follow the ids of `prompt`. `distribution` turns logits into probabilities."""
    ids = torch.cat([torch.tensor([model.vocab.eos]), prompt])
    state = None
    while True:
        logits, state = next_logits(model, ids, state)
        # Draw one token. It is the only input of the next round, because the state remembers the earlier ones.
        ids = torch.multinomial(distribution(logits), 1, generator=generator)
        yield int(ids)
