import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from lmlib import Score, cross_entropy, effective_vocabulary, perplexity
from lmlib.core.metrics import pick_log_probs

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)


def giving(*probs):
    """Logits and targets such that the true tokens get these probabilities."""
    p = torch.tensor(probs, dtype=torch.float64)
    return torch.stack([p, 1 - p], -1).log(), torch.zeros(len(p), dtype=torch.int64)


@st.composite
def predictions(draw):
    tokens, size, scale = draw(st.integers(2, 20)), draw(st.integers(1, 50)), draw(st.floats(0, 10))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 2**32)))
    logits = scale * torch.randn(tokens, size, generator=generator, dtype=torch.float64)
    return logits, torch.randint(size, (tokens,), generator=generator)


@pytest.mark.parametrize(
    ("probs", "expected"),
    [([1 / 2, 1 / 8], 4), ([0.9], 1 / 0.9), ([1 / 2, 0], math.inf), ([0.01] * 200, 100), ([1, 1], 1)],
    ids=["geometric mean", "log-probabilities are logits", "zero probability", "product underflows", "certainty"],
)
def test_worked_values(probs, expected):
    assert perplexity(*giving(*probs)) == approx(expected)
    assert cross_entropy(*giving(*probs)) == approx(math.log(expected))


@pytest.mark.parametrize("ignore_index", [-100, 1, 7])
def test_padding_is_not_scored(ignore_index):
    logits, targets = giving(1 / 2, 1 / 8, 1 / 2)
    targets[2] = ignore_index
    assert perplexity(logits, targets, ignore_index) == approx(4)
    logits[2] = math.nan
    assert perplexity(logits, targets, ignore_index) == approx(4)


def test_id_zero_is_not_padding():
    logits = torch.tensor([1 / 32, 1 / 2, 1 / 4, 7 / 32]).log().expand(4, 4)
    assert perplexity(logits, torch.tensor([1, 2, 0, 3])) == approx((2 * 4 * 32 * 32 / 7) ** (1 / 4))


def test_the_argument_is_logits_and_says_so():
    assert perplexity(logits=[[1.9, 1.1]], targets=[0]) == approx(1.449, abs=1e-3)
    assert "never probabilities" in cross_entropy.__doc__


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_uniform_is_v_at_any_precision(dtype):
    assert perplexity(torch.ones(3, 10_000, dtype=dtype), torch.tensor([0, 5, 9_999])) == approx(10_000, abs=0.02)
    assert effective_vocabulary(torch.full((10_000,), 1e-4, dtype=dtype)).item() == approx(10_000, abs=0.1)


def test_overflow_gives_infinity_and_keeps_the_loss():
    logits, targets = torch.tensor([[0.0, -1000.0]]), torch.tensor([1])
    assert (perplexity(logits, targets), cross_entropy(logits, targets)) == (math.inf, 1000)
    assert Score(1000, 1, 0).as_dict() == {"perplexity": math.inf, "cross_entropy": 1000, "tokens": 1, "unknown": 0}


def test_perplexity_exceeds_v_where_effective_vocabulary_cannot():
    q = torch.tensor([[0.99, 0.01]])
    assert perplexity(q.log(), torch.tensor([1])) == approx(100)
    assert effective_vocabulary(q).tolist() == approx([1.058], abs=1e-3)


@pytest.mark.parametrize("k", [1, 2, 7, 10])
def test_k_equal_choices(k):
    assert effective_vocabulary((torch.arange(10) < k) / k).item() == approx(k)


@pytest.mark.parametrize(
    ("logits", "targets", "message"),
    [
        (torch.zeros(0, 3), [], "nothing to score"),
        (torch.zeros(2, 3), [-100, -100], "nothing to score"),
        (torch.zeros(2, 3), [0], "do not match"),
        (torch.zeros(1, 3), [3], "from 0 to 2"),
        (torch.zeros(1, 3), [-1], "from 0 to 2"),
        (torch.zeros(1, 3), [1.0], "integer ids"),
        ([[0.0, math.nan]], [0], "NaN"),
        ([[0.0, math.inf]], [0], "NaN or .inf"),
        ([[-math.inf, -math.inf]], [0], "finite"),
        ("text", [0], "must be a tensor"),
    ],
)
def test_bad_predictions(logits, targets, message):
    with pytest.raises(ValueError, match=message):
        perplexity(logits, targets)


@pytest.mark.parametrize("probs", [[], 1.0, [0.5, 0.6], [1.5, -0.5], [math.nan, 1.0], [0.0, 0.0]])
def test_bad_distributions(probs):
    with pytest.raises(ValueError, match="probs must"):
        effective_vocabulary(probs)


@quick
@given(predictions())
def test_bounds(case):
    logits, targets = case
    assert perplexity(logits, targets) >= 1
    probs = logits.softmax(-1)
    sizes = effective_vocabulary(probs)
    assert sizes.shape == targets.shape
    assert ((sizes >= 1 / probs.amax(-1) - 1e-9) & (sizes <= logits.shape[-1])).all()


@quick
@given(predictions(), st.floats(-1000, 1000))
def test_shifting_logits_changes_nothing(case, shift):
    logits, targets = case
    shifts = shift * torch.arange(len(logits))[:, None]
    assert perplexity(logits + shifts, targets) == approx(perplexity(logits, targets))


@quick
@given(predictions(), st.integers(1, 8))
def test_batching_with_padding_changes_nothing(case, size):
    pad = torch.nn.utils.rnn.pad_sequence
    logits, targets = case
    batched = pad(logits.split(size)), pad(targets.split(size), padding_value=-100)
    assert perplexity(*batched) == approx(perplexity(logits, targets))


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_torchmetrics(seed):
    reference = pytest.importorskip("torchmetrics.functional.text").perplexity
    generator = torch.Generator().manual_seed(seed)
    logits, targets = 3 * torch.randn(4, 9, 30, generator=generator), torch.randint(30, (4, 9), generator=generator)
    targets[1, 4:] = -100
    assert perplexity(logits, targets) == approx(reference(logits, targets, ignore_index=-100).item(), rel=1e-5)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_probabilities_are_refused_with_the_mend(dtype):
    probs = torch.tensor([[0.9, 0.1], [0, 0]], dtype=dtype)
    with pytest.raises(ValueError, match=r"probs\.log\(\)"):
        perplexity(probs, torch.tensor([0, -100]))
    assert perplexity(probs[:1].log(), torch.tensor([0])) == approx(1 / 0.9, rel=0.01)
    assert perplexity(probs, torch.tensor([0, 0])) == approx(
        math.sqrt(1.449 * 2), rel=0.01
    )  # One row is no distribution.


@pytest.mark.parametrize("logits_in_cache", [1, 20, 10**6])
def test_it_makes_no_difference_how_many_rows_are_scored_at_once(monkeypatch, logits_in_cache):
    monkeypatch.setattr("lmlib.core.metrics.LOGITS_IN_CACHE", logits_in_cache)
    torch.manual_seed(0)
    logits, targets = torch.randn(3, 5, 7).transpose(0, 1), torch.randint(7, (5, 3))
    expected = -F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    torch.testing.assert_close(pick_log_probs(logits, targets), expected.view(5, 3))
