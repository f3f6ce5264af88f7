"""Which precision training takes, and that scoring is in float32 and leaves PyTorch's switches as it found them."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

import lmlib
from lmlib.runs import precision

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("native", "options", "earlier", "chosen"),
    [
        (True, {}, None, "bfloat16"),
        (True, {"preset": "medium"}, None, "bfloat16"),
        (True, {"preset": "large"}, None, "bfloat16"),
        (True, {"architecture": "custom:Mine", "step": "fast"}, None, "bfloat16"),
        (True, {"architecture": "custom:Mine", "step": "fast", "preset": "large"}, None, "float32"),
        (True, {"architecture": "transformer"}, None, "float32"),
        (False, {}, None, "float32"),
        (True, {"step": "plain"}, None, "float32"),
        (True, {"precision": "float32"}, None, "float32"),
        (False, {"precision": "bfloat16"}, None, "bfloat16"),
        (True, {}, "float32", "float32"),
        (False, {}, "bfloat16", "float32"),
    ],
)
def test_the_choice_of_precision(monkeypatch, native, options, earlier, chosen):
    monkeypatch.setattr(precision, "has_native_bfloat16", lambda: native)
    assert precision.choose_precision(lmlib.Settings(**options), CPU, earlier) == chosen


def test_a_run_that_began_in_float32_stays_in_it_on_a_better_processor(train_tiny, tmp_path, monkeypatch):
    for native, steps in ((False, 2), (True, 4)):
        monkeypatch.setattr(precision, "has_native_bfloat16", lambda native=native: native)
        run = train_tiny(tmp_path, precision="auto", resume=True, max_steps=steps)
    assert [each["precision"] for each in run.history.environments] == ["float32"]


def test_bfloat16_keeps_away_from_onednn_where_it_could_crash(monkeypatch):
    monkeypatch.setattr(precision, "has_native_bfloat16", lambda: False)
    with precision.autocast_to_bfloat16():
        assert not torch.backends.mkldnn.enabled
    assert torch.backends.mkldnn.enabled


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build has no oneDNN")
@pytest.mark.parametrize("has_bias", [True, False])
@torch.no_grad()
def test_onednns_product_is_a_float32_product_whatever_the_layout(has_bias):
    torch.manual_seed(0)
    weight, bias = torch.randn(2000, 64), torch.randn(2000) if has_bias else None
    strided = torch.randn(200, 128)[:, ::2]
    for inputs, matrix in ((strided, weight), (torch.randn(5, 40, 64).transpose(0, 1), weight.T.contiguous().T)):
        exact = F.linear(inputs.double(), matrix.double(), None if bias is None else bias.double())
        with precision.LinearThroughOneDNN():
            ours = F.linear(inputs, matrix, bias)
        assert ours.dtype == torch.float32
        assert (ours - exact).abs().max() < 1e-4


@pytest.mark.parametrize(
    ("instructions", "rows", "expected"),
    [("AVX512", 700, True), ("AVX2", 700, False), ("AVX2", 200, True), ("AVX512", 1, False)],
)
def test_onednn_gets_only_the_products_that_it_is_quicker_at(monkeypatch, instructions, rows, expected):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    assert precision.onednn_is_quicker(rows, torch.empty(10_000, 128)) == expected


def test_a_card_may_use_tf32_in_training_and_not_in_scoring():
    products = torch.backends.cuda.matmul
    with precision.allowing_tf32(torch.device("cuda")):
        assert products.fp32_precision == "tf32"
        with precision.full_precision():
            assert (products.fp32_precision, torch.backends.cudnn.enabled) == ("ieee", False)
        assert (products.fp32_precision, torch.backends.cudnn.enabled) == ("tf32", True)
    assert products.fp32_precision == "none"


SWITCHES = """
import torch, lmlib

class WithoutCudnn(lmlib.GRULanguageModel):
    def features(self, vectors, state):
        with torch.backends.cudnn.flags(enabled=False):
            return super().features(vectors, state)

def switches():
    backends = torch.backends
    parts = [backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn, backends.cudnn.rnn]
    as_they_are = [part.fp32_precision for part in parts]
    with backends.flags(fp32_precision="ieee"):
        return as_they_are, [part.fp32_precision for part in parts]

vocab, ids = lmlib.Vocabulary(["<eos>", "<unk>", "a"]), torch.tensor([2, 2, 0])
before = switches()
lmlib.evaluate(lmlib.GRULanguageModel(vocab, 4), ids)
assert switches() == before
assert lmlib.evaluate(WithoutCudnn(vocab, 4), ids).tokens == 3
"""


def test_scoring_leaves_both_of_pytorchs_tf32_interfaces_working():
    """In a process of its own, because these switches cannot all be put back."""
    subprocess.run([sys.executable, "-c", SWITCHES], check=True)
