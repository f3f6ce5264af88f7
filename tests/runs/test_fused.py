"""The fused loss, held to plain autograd."""

import copy
from itertools import islice

import pytest
import torch
from torch import nn

import lmlib
from lmlib.core.batching import training_batches
from lmlib.core.losses import exact_loss
from lmlib.core.penalties import NoPenalty
from lmlib.runs import precision
from lmlib.runs.architectures import ARCHITECTURES
from lmlib.runs.fast_losses import FusedLoss
from lmlib.runs.parts import OwnParts
from lmlib.runs.trainer import Trainer

WIDTH = 8


class Learned(nn.Module):
    """A reader's own penalty, with parameters."""

    def __init__(self, size):
        super().__init__()
        self.centers = nn.Embedding(size, WIDTH)
        self.unused = nn.Parameter(torch.ones(1))

    def forward(self, features, labels):
        return (features - self.centers(labels)).square().mean()


PENALTIES = {
    "none": lambda size: NoPenalty(),
    "center": lambda size: lmlib.NormalizedCenterLoss(size, WIDTH),
    "plain-center": lambda size: lmlib.PlainCenterLoss(size, WIDTH),
    "shrinkage": lambda size: lmlib.ShrinkageLoss(),
    "angle": lambda size: lmlib.AngleLoss(size, WIDTH),
    "own": Learned,
}
# Each is a share of a whole tensor's norm. bfloat16 keeps eight bits.
TOLERANCES = pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)], ids=str)


@pytest.fixture
def blocks(tiny_corpus):
    return training_batches(tiny_corpus.train, 4, 10, tiny_corpus.vocab.eos)


@pytest.fixture
def model(tiny_corpus):
    torch.manual_seed(0)
    model = lmlib.LSTMLanguageModel(tiny_corpus.vocab, WIDTH, dropout=0.3)
    nn.init.normal_(model.embedding.weight)  # as large as trained weights, so that the softmax is far from uniform
    nn.init.normal_(model.decoder_bias)
    return model


def both_steps(model, penalty, dtype):
    twin, twins_penalty = copy.deepcopy((model, penalty))
    fused = precision.in_bfloat16(FusedLoss(dtype), 8) if dtype == torch.bfloat16 else FusedLoss(dtype)
    return (exact_loss, twin, twins_penalty), (fused, model, penalty)


def assert_near(actual, expected, tolerance):
    for ours, theirs in zip(actual, expected, strict=True):
        if theirs is None:
            assert ours is None
        else:
            assert ours.dtype == torch.float32
            assert (ours - theirs).norm() <= tolerance * theirs.norm()


def losses_and_gradients(step, block, state):
    torch.manual_seed(1)
    loss, model, penalize = step
    learners = nn.ModuleList([model, penalize])
    learners.zero_grad()
    cross_entropy, features, state = loss(model, *block, state)
    penalty = penalize(features.flatten(0, 1), block[1].flatten())
    (0.7 * cross_entropy + 1.5 * penalty).backward()  # any multiple: the loss has the contract of any other
    return [cross_entropy, penalty, *state, *penalize.buffers(), *(each.grad for each in learners.parameters())]


@TOLERANCES
@pytest.mark.parametrize("penalty", PENALTIES)
def test_losses_state_centers_and_every_gradient(model, blocks, penalty, dtype, tolerance):
    plain, fast = both_steps(model, PENALTIES[penalty](len(model.vocab)), dtype)
    carried = [torch.randn(2, 4, WIDTH) / 2 for _ in model.layers]
    for block, state in [(blocks[0], None), (blocks[-1], carried), (blocks[1], carried)]:  # the buffer shrinks, grows
        assert_near(losses_and_gradients(fast, block, state), losses_and_gradients(plain, block, state), tolerance)


@TOLERANCES
@pytest.mark.parametrize("architecture", ["gru", "transformer"])
def test_every_gradient_of_the_other_architectures(tiny_corpus, blocks, architecture, dtype, tolerance):
    torch.manual_seed(0)
    model = ARCHITECTURES[architecture](tiny_corpus.vocab, WIDTH, dropout=0.3)
    nn.init.normal_(model.embedding.weight)
    carried = [layer.detach() for layer in model(blocks[0][0])[2]]
    plain, fast = both_steps(model, lmlib.ShrinkageLoss(), dtype)
    assert_near(*(losses_and_gradients(step, blocks[1], carried) for step in (fast, plain)), 2 * tolerance)


@TOLERANCES
def test_a_probability_that_underflows(model, blocks, dtype, tolerance):
    model.decoder_bias.data[blocks[0][1][0, 0]] = -1000
    plain, fast = both_steps(model, NoPenalty(), dtype)
    ours = losses_and_gradients(fast, blocks[0], None)
    assert 25 < ours[0] < 1000
    assert_near(ours, losses_and_gradients(plain, blocks[0], None), tolerance)


@TOLERANCES
@pytest.mark.parametrize("clip", [0.01, 1000])
def test_training_moves_every_parameter_alike(tiny_settings, tiny_corpus, clip, dtype, tolerance):
    moves = []
    for options in ({"step": "plain"}, {"precision": str(dtype).removeprefix("torch.")}):
        settings = lmlib.Settings(**tiny_settings | options | {"learning_rate": 1}, clip=clip, penalty="custom:Learned")
        torch.manual_seed(0)
        trainer = Trainer(settings, tiny_corpus, torch.device("cpu"), OwnParts(penalty=Learned(len(tiny_corpus.vocab))))
        before = [parameter.detach().clone() for parameter in trainer.parameters]
        list(islice(trainer.steps(), 6))
        assert not any(layer.requires_grad for layer in trainer.state)
        moves.append([after.detach() - start for after, start in zip(trainer.parameters, before, strict=True)])
    assert_near(moves[1], moves[0], max(tolerance, 5e-3))  # a small move is the difference of two large numbers
    assert sum(not move.any() for move in moves[1]) == 1  # the unused parameter alone


@pytest.mark.parametrize("step", ["fast", "plain"])
def test_clipping_bounds_the_length_of_a_step(tiny_settings, tiny_corpus, step):
    trainer = Trainer(lmlib.Settings(**tiny_settings, clip=0.01, step=step), tiny_corpus, torch.device("cpu"))
    before = nn.utils.parameters_to_vector(trainer.parameters).detach()
    next(trainer.steps())
    assert (nn.utils.parameters_to_vector(trainer.parameters) - before).norm().item() == pytest.approx(0.05, rel=1e-3)
