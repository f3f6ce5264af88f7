"""Quicker versions of the two losses in core/losses.py. They compute the same things, and tests hold them to that."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.losses import SampledSoftmax
from ..core.networks import State, TiedNetwork
from .randomness import RandomStream

CANDIDATES_MULTIPLE = 32


class RepeatableSampledSoftmax(SampledSoftmax):
    """It draws from a stream of its own, so that the number of samples does not change a seed's dropout masks."""

    def __init__(self, counts: Tensor, samples: int, random: RandomStream) -> None:
        super().__init__(counts, samples)
        self.chances = self.chances.to(random.device)
        self.random = random
        self.most_drawn = samples + 6 * math.isqrt(samples) + 10  # six standard deviations above the mean

    def draw(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        with self.random.drawing():
            return super().draw(targets) if targets.is_cpu else self.draw_fixed_number(targets)

    def draw_fixed_number(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """To learn how many words were drawn, the CPU would have to wait for the GPU. So this always takes too many.

        The spare candidates get log π = ∞, which makes their logits −∞, so that they count for nothing.
        """
        chances = self.chances.index_fill(0, targets, 1.0)
        ratios = (torch.rand_like(chances) / chances).index_fill(0, targets, 0.0)  # A word is drawn if this is under 1.
        count = min(len(ratios), len(targets) + self.most_drawn)
        candidates = ratios.topk(count, largest=False).indices.sort().values
        is_spare = ratios[candidates] >= 1
        return candidates, chances[candidates].log().masked_fill(is_spare, math.inf)


class FusedSampledSoftmax(RepeatableSampledSoftmax):
    """The sampled softmax for bfloat16 on a CPU, where converting the logits to float32 and back would be slow."""

    def __init__(self, counts: Tensor, samples: int, random: RandomStream, dtype: torch.dtype) -> None:
        super().__init__(counts, samples, random)
        self.buffer = torch.empty(0, dtype=dtype)

    def draw(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """oneDNN compiles and keeps a kernel for each number of candidates, so spare ones round that number up."""
        candidates, log_chances = super().draw(targets)
        spares = -len(candidates) % CANDIDATES_MULTIPLE
        candidates = F.pad(candidates, (0, spares), value=int(candidates[-1]))
        log_chances = F.pad(log_chances, (0, spares), value=math.inf)  # A spare's logit is then −∞.
        return candidates, log_chances

    def cross_entropy(self, h: Tensor, word_vectors: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        return fused_cross_entropy(h, word_vectors, bias, targets, self.buffer)


class FusedLoss:
    """The exact loss of a tied network on a CPU, at little more than the cost of its matrix products.

    Autograd allocates four tensors of shape (N, V) in each step. This works in a single one, which it keeps.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self.buffer = torch.empty(0, dtype=dtype)

    def __call__(
        self, model: TiedNetwork, inputs: Tensor, targets: Tensor, state: State
    ) -> tuple[Tensor, Tensor, State]:
        embedding = model.embedding.weight
        # A sparse gradient for the look-up is simply added into the decoder's gradient, which saves another tensor.
        features, state = model.features(F.embedding(inputs, embedding, sparse=True), state)
        features = features.float()
        h = model.dropout(features).flatten(0, 1)
        return fused_cross_entropy(h, embedding, model.decoder_bias, targets.flatten(), self.buffer), features, state


def fused_cross_entropy(h: Tensor, word_vectors: Tensor, bias: Tensor, targets: Tensor, buffer: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):  # The decoder takes its precision from the buffer.
        return FusedDecoder.apply(h, word_vectors, bias, targets, buffer)


class FusedDecoder(torch.autograd.Function):
    """`F.cross_entropy(F.linear(h, embedding, bias), targets)` as one operation, differentiated by hand."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, embedding: Tensor, bias: Tensor, targets: Tensor, buffer: Tensor) -> Tensor:
        rounded_h = h.to(buffer.dtype)
        rounded_embedding = embedding.to(buffer.dtype)
        rows = torch.arange(len(h))
        buffer.resize_(len(h), len(bias))
        torch.addmm(bias.to(buffer.dtype), rounded_h, rounded_embedding.T, out=buffer)  # the logits
        torch.softmax(buffer, dim=1, out=buffer)  # the probabilities
        target_probs = buffer[rows, targets].float()
        buffer[rows, targets] -= 1  # The softmax minus the one-hot target is N times the gradient for the logits.
        ctx.save_for_backward(rounded_h, rounded_embedding, buffer)
        if target_probs.min() > 1e-35:
            return -target_probs.log().mean()
        # A probability has underflowed, so we need logarithms.
        return F.cross_entropy(F.linear(h.to(embedding.dtype), embedding, bias), targets)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        h, embedding, logits_grad = ctx.saved_tensors
        scale = grad / len(h)
        h_grad = (logits_grad @ embedding).float() * scale
        embedding_grad = (logits_grad.T @ (h * scale)).float()
        bias_grad = (logits_grad.new_ones(len(h)) @ logits_grad).float() * scale
        return h_grad, embedding_grad, bias_grad, None, None
