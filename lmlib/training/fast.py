"""The exact gradients of a tied model on a CPU, at little more than the cost of its matrix products.

Autograd allocates four (tokens, V) tensors a step, and three (V, width) ones. Here the decoder and softmax are
differentiated by hand in one buffer of each shape. Nothing is approximated: tests hold every gradient to autograd's.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..hardware import has_native_bfloat16
from ..models.neural import State, TiedNetwork


class FastForward:
    """With `dtype` bfloat16 the matrix products use it, while weights, updates, penalty and loss stay in float32."""

    def __init__(self, model: TiedNetwork, dtype: torch.dtype) -> None:
        self.model, self.dtype = model, dtype
        self.is_mixed = dtype != model.embedding.weight.dtype
        self.scores = torch.empty(0, dtype=dtype)
        self.embedding_grad = torch.empty_like(model.embedding.weight)
        if self.is_mixed:
            self.rounded_embedding = torch.empty_like(model.embedding.weight, dtype=dtype)

    def __call__(self, inputs: Tensor, targets: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """The decoder's gradients are set here and now. `backward()` on the cross-entropy adds all the others."""
        embedding = self.model.embedding.weight
        with self.lstm_precision():
            features, state = self.model.recur(rows_of(embedding, inputs), state)
        features, state = features.to(embedding.dtype), [layer.to(embedding.dtype) for layer in state]
        dropped = self.model.dropout(features).flatten(0, 1)

        cross_entropy, dropped_grad, bias_grad = self.decode(dropped.detach(), targets.flatten())
        embedding.grad, self.model.decoder_bias.grad = self.embedding_grad, bias_grad
        stand_in = dropped.flatten().dot(dropped_grad.flatten())  # its gradient for `dropped` is cross-entropy's
        return cross_entropy + (stand_in - stand_in.detach()), features, state  # adds that gradient, and no value

    @torch.no_grad()
    def decode(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Cross-entropy, and its gradients for `features` (N, D) and the bias. The weights' is `embedding_grad`."""
        embedding, bias = self.model.embedding.weight, self.model.decoder_bias
        count, rows = len(targets), torch.arange(len(targets))
        h = features.to(self.dtype)
        weights = self.rounded_embedding.copy_(embedding) if self.is_mixed else embedding
        scores = self.scores.resize_(count, len(bias))  # (N, V), allocated once

        torch.addmm(bias.to(self.dtype), h, weights.T, out=scores)
        torch.softmax(scores, dim=1, out=scores)
        target_probs = scores[rows, targets].to(features.dtype)
        if target_probs.min() > 1e-35:
            cross_entropy = -target_probs.log().mean()
        else:  # a probability underflowed: the gradients below are still right, but the loss needs log space
            cross_entropy = F.cross_entropy(F.linear(features, embedding, bias), targets)

        scores[rows, targets] -= 1  # softmax - one-hot is N times the gradient for the logits
        features_grad = (scores @ weights).to(features.dtype) / count
        bias_grad = (scores.new_ones(count) @ scores).to(features.dtype) / count
        if self.is_mixed:
            self.embedding_grad.copy_(torch.mm(scores.T, h, out=self.rounded_embedding)).div_(count)
        else:
            torch.mm(scores.T, h / count, out=self.embedding_grad)
        return cross_entropy, features_grad, bias_grad

    def lstm_precision(self) -> AbstractContextManager[None]:
        return computing_in(self.dtype)


def rows_of(embedding: Tensor, ids: Tensor) -> Tensor:
    """`embedding[ids]`, whose gradient is added straight into `embedding.grad`, which saves a (V, width) tensor."""

    def add_gradient(grad: Tensor) -> None:
        assert embedding.grad is not None
        embedding.grad.index_add_(0, ids.flatten(), grad.flatten(0, -2))

    rows = F.embedding(ids, embedding.detach()).requires_grad_()
    rows.register_hook(add_gradient)
    return rows


def shorten_step(optimizer: torch.optim.Optimizer, parameters: Iterable[Tensor], clip: float) -> None:
    """For plain SGD a lower rate does what clipping does, and saves a pass over the gradients."""
    grads = [parameter.grad.flatten() for parameter in parameters if parameter.grad is not None]
    norm = sum(grad.dot(grad).item() for grad in grads) ** 0.5
    for group in optimizer.param_groups:
        group["lr"] *= min(clip / (norm + 1e-6), 1.0)


@contextmanager
def computing_in(dtype: torch.dtype) -> Iterator[None]:
    """Autocast sends an LSTM to oneDNN without asking the processor, which can crash one that lacks bfloat16."""
    onednn: Any = torch.backends.mkldnn
    was_enabled, is_mixed = onednn.enabled, dtype == torch.bfloat16
    onednn.enabled = was_enabled and (not is_mixed or has_native_bfloat16())
    try:
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=is_mixed):
            yield
    finally:
        onednn.enabled = was_enabled
