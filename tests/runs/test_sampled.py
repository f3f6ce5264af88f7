"""Sampled softmax, and the quick recipe that uses it."""

import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F

import lmlib
from lmlib.core.losses import SampledSoftmax, exact_loss
from lmlib.runs.architectures import ARCHITECTURES
from lmlib.runs.fast_losses import CANDIDATES_MULTIPLE, FusedSampledSoftmax, RepeatableSampledSoftmax
from lmlib.runs.randomness import RandomStream
from lmlib.runs.settings import PENALTIES
from lmlib.runs.trainer import Trainer

QUICK = {"preset": "quick", "samples": 4, "learning_rate": None, "dropout": 0, "weight_decay": 0.05}
QUICK |= {"optimizer": "lazy-adamw"}  # as on PTB


@pytest.fixture(params=ARCHITECTURES)
def model(request, tiny_corpus):
    torch.manual_seed(0)
    model = ARCHITECTURES[request.param](tiny_corpus.vocab, 8, dropout=0.3)
    torch.nn.init.normal_(model.embedding.weight)
    torch.nn.init.normal_(model.decoder_bias)
    return model


@pytest.fixture
def block(tiny_corpus):
    return tiny_corpus.train[:6].view(3, 2), tiny_corpus.train[1:7].view(3, 2)


def sampled(model, samples):
    counts = 100 / torch.arange(1, len(model.vocab) + 1)
    return partial(SampledSoftmax(counts, samples), model)


def loss_and_gradients(model, forward, block):
    torch.manual_seed(1)
    model.zero_grad()
    loss, features, _ = forward(*block, None)
    (loss + features.square().mean()).backward()
    return [loss, *(parameter.grad.clone() for parameter in model.parameters())]


@torch.no_grad()
def test_the_denominator_is_unbiased_and_the_loss_reads_a_little_low(model, block):
    inputs, targets = block[0][:1, :1], block[1][:1, :1]
    logits = model.eval()(inputs)[0].flatten()
    forward = sampled(model, samples=5)
    losses = torch.stack([forward(inputs, targets, None)[0] for _ in range(2000)]).double()
    denominators = (losses + logits[targets.item()]).exp()  # loss = log(denominator) − z_target
    error = denominators.std() / math.sqrt(len(denominators))
    assert abs(denominators.mean() - logits.exp().sum()) < 3 * error < 0.1 * logits.exp().sum()
    assert losses.mean() < F.cross_entropy(logits, targets[0, 0])


def test_with_every_word_a_candidate_it_is_the_exact_loss(model, block):
    counts, random = torch.ones(len(model.vocab)), RandomStream(0, "samples", torch.device("cpu"))
    every_word = partial(RepeatableSampledSoftmax(counts, 10**6, random), model)
    exact = loss_and_gradients(model, partial(exact_loss, model), block)
    torch.testing.assert_close(loss_and_gradients(model, every_word, block), exact)


@pytest.mark.parametrize("samples", [1, 5, 10**6])
def test_the_fused_version_and_its_spare_candidates_change_no_gradient(model, block, samples):
    counts, cpu = 100 / torch.arange(1, len(model.vocab) + 1), torch.device("cpu")
    plain = RepeatableSampledSoftmax(counts, samples, RandomStream(0, "samples", cpu))
    fused = FusedSampledSoftmax(counts, samples, RandomStream(0, "samples", cpu), torch.float32)
    expected = loss_and_gradients(model, partial(plain, model), block)
    torch.testing.assert_close(loss_and_gradients(model, partial(fused, model), block), expected)
    candidates, log_chances = fused.draw(block[1].flatten())
    assert len(candidates) % CANDIDATES_MULTIPLE == 0 and log_chances[-1] == math.inf


def test_sampling_leaves_the_dropout_masks_alone(tiny_settings, tiny_corpus):
    states = []
    for samples in (0, 4, 9):
        trainer = Trainer(lmlib.Settings(**tiny_settings, samples=samples), tiny_corpus, torch.device("cpu"))
        next(trainer.steps())
        states.append(torch.get_rng_state())
    assert torch.equal(states[0], states[1]) and torch.equal(states[0], states[2])


def test_quick_starts_at_the_unigrams_score(tiny_settings, tiny_corpus):
    trainer = Trainer(lmlib.Settings(**tiny_settings | QUICK), tiny_corpus, torch.device("cpu"))
    unigram = lmlib.evaluate(lmlib.AddK(tiny_corpus, order=1, k=0.5), tiny_corpus.train)
    assert lmlib.evaluate(trainer.model, tiny_corpus.train).perplexity == pytest.approx(unigram.perplexity, rel=0.02)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_it_learns_with_every_penalty_and_architecture(train_tiny, architecture, penalty, precision):
    run = train_tiny(**QUICK, architecture=architecture, penalty=penalty, precision=precision, epochs=5, width=16)
    first, *_, last = run.history.validations
    assert last["valid_cross_entropy"] < first["valid_cross_entropy"]
    assert (last["train_penalty"] > 0) == (penalty != "none")


@pytest.mark.parametrize("samples", [0, 4])
def test_only_a_sampled_training_loss_is_called_an_estimate(train_tiny, tiny_corpus, capsys, samples):
    run = train_tiny(**QUICK | {"samples": samples}, progress=True)
    assert ("estimated cross-entropy" in "".join(capsys.readouterr())) == bool(samples)
    assert run.history.kept().get("train_is_estimate", False) == bool(samples)
    exact = lmlib.evaluate(run.load_model(), tiny_corpus.valid, columns=10)
    assert run.history.kept()["valid_cross_entropy"] == pytest.approx(exact.cross_entropy)


def test_quick_beats_the_unigram_on_a_readers_small_file(tmp_path):
    ptb = lmlib.load_corpus("ptb")
    (tmp_path / "my.txt").write_text(ptb.vocab.join(ptb.vocab.decode(ptb.train[:20_000])).replace("\n", ".\n"))
    corpus = lmlib.load_corpus(tmp_path / "my.txt")
    ours, unigram = lmlib.train(corpus, preset="quick", progress=False).load_model(), lmlib.AddK(corpus, order=1, k=0.5)
    assert lmlib.evaluate(ours, corpus.test).perplexity < 0.8 * lmlib.evaluate(unigram, corpus.test).perplexity
