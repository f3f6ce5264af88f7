"""Cross-entropy for training, computed exactly or estimated from a sample of the vocabulary.

A loss runs the model on one batch. It is called as `loss(model, inputs, targets, state)`, and returns the batch's mean
cross-entropy, the model's features (which a penalty will need), and the state for the next batch.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .networks import State, TiedNetwork

Loss = Callable[[Any, Tensor, Tensor, State], tuple[Tensor, Tensor, State]]


def exact_loss(
    model: Any, inputs: Tensor, targets: Tensor, state: State, criterion: Callable[..., Tensor] = F.cross_entropy
) -> tuple[Tensor, Tensor, State]:
    """The textbook loss, which computes the logits of all V words. `criterion` takes logits (N, V) and targets (N,)."""
    logits, features, state = model(inputs, state)
    # flatten(0, 1) merges the axes seq_len and batch_size into one axis of N tokens.
    cross_entropy = criterion(logits.flatten(0, 1), targets.flatten())
    return cross_entropy, features, state


class SampledSoftmax:
    """A quicker loss, which computes logits for only a few candidate words: the batch's targets, and a random sample.

    The softmax needs all V logits only for its denominator, Σ exp(z_w). Suppose that the word w is a candidate with
    probability π_w, and that we then count it as exp(z_w) / π_w, which is exp(z_w − log π_w). On average it adds
    π_w · exp(z_w) / π_w = exp(z_w) to the sum, so the sum over the candidates equals the true denominator on average.

    The mean of a logarithm is below the logarithm of the mean, so this loss is a little below the cross-entropy on
    average. It is good enough to learn from, but a reported perplexity always uses the exact softmax.
    """

    def __init__(self, counts: Tensor, samples: int) -> None:
        """`counts` says how often each word occurs. Each batch draws about `samples` words, besides its targets.

        It draws fewer when the commonest words would need a probability above 1, since a word is drawn only once.
        """
        popularity = counts**0.75  # This is flatter than the counts, so that rare words are drawn now and then.
        self.chances = (samples * popularity / popularity.sum()).clamp(max=1)  # π_w, for each word w

    def draw(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The ids of the candidates in increasing order, and log π for each. A target is certain to be a candidate."""
        chances = self.chances.to(targets.device).index_fill(0, targets, 1.0)
        is_drawn = torch.rand_like(chances) < chances  # Each word tosses its own biased coin.
        (candidates,) = torch.where(is_drawn)  # the positions that hold True
        return candidates, chances[candidates].log()

    def __call__(
        self, model: TiedNetwork, inputs: Tensor, targets: Tensor, state: State
    ) -> tuple[Tensor, Tensor, State]:
        targets = targets.flatten().contiguous()  # searchsorted, below, wants them side by side in memory.
        candidates, log_chances = self.draw(targets)

        # The steps below are those of TiedNetwork.forward, with only the candidates' rows of E in the decoder.
        # One call looks up both candidates and inputs, because backward() builds a (V, D) gradient for every call.
        all_vectors = model.embedding(torch.cat([candidates, inputs.flatten()]))
        candidate_vectors, input_vectors = all_vectors.split([len(candidates), inputs.numel()])
        features, state = model.features(input_vectors.unflatten(0, inputs.shape), state)

        # z_w − log π_w, for each candidate w
        bias = model.decoder_bias.gather(0, candidates) - log_chances
        target_positions = torch.searchsorted(candidates, targets)  # where each target stands among the candidates
        h = model.dropout(features).flatten(0, 1)
        return self.cross_entropy(h, candidate_vectors, bias, target_positions), features, state

    def cross_entropy(self, h: Tensor, word_vectors: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        logits = F.linear(h, word_vectors, bias)
        return F.cross_entropy(logits, targets)
