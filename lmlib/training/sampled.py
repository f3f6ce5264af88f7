"""Sampled softmax, for training only: compare each target with a few words, and not with all V.

The softmax's denominator is Σ exp(z_w), over every word w. Suppose that w is a candidate with chance π_w, and that a
candidate counts as exp(z_w) / π_w = exp(z_w − log π_w). Then the sum over the candidates is right on average.
Its logarithm is a little low on average, and so is the loss, which is therefore always called an estimate.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..models.neural import State, TiedNetwork
from .fast import computing_in, rows_of


class SampledForward:
    """`counts` are the words' frequencies, and about `samples` words are drawn beside a block's own targets."""

    def __init__(
        self,
        model: TiedNetwork,
        counts: Tensor,
        samples: int,
        generator: torch.Generator,
        is_fast: bool,
        precision: str,
    ) -> None:
        self.model, self.generator, self.dtype = model, generator, getattr(torch, precision)
        popularity = counts**0.75  # flatter than the frequencies, so that rare words get their turn
        self.chances = (samples * popularity / popularity.sum()).clamp(max=1)  # π
        self.embedding_grad = torch.zeros_like(model.embedding.weight) if is_fast else None

    def draw(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The candidates in order of id, and log π for each. A target is certain to be one."""
        chances = self.chances.index_fill(0, targets.cpu(), 1.0)
        (candidates,) = torch.where(torch.rand(len(chances), generator=self.generator) < chances)
        return candidates.to(targets.device), chances[candidates].log().to(targets.device)

    def __call__(self, inputs: Tensor, targets: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        model, embedding, targets = self.model, self.model.embedding.weight, targets.contiguous().flatten()
        candidates, log_chances = self.draw(targets)
        if self.embedding_grad is None:
            vectors, rows = model.embedding(inputs), model.embedding(candidates)
        else:
            embedding.grad = self.embedding_grad.zero_()
            vectors, rows = rows_of(embedding, inputs), rows_of(embedding, candidates)
        with computing_in(self.dtype):
            features, state = model.recur(vectors, state)
            logits = F.linear(model.dropout(features), rows, model.decoder_bias[candidates] - log_chances)
        estimate = F.cross_entropy(logits.float().flatten(0, 1), torch.searchsorted(candidates, targets))
        return estimate, features.float(), [layer.float() for layer in state]
