"""The hand-written LSTM is held to PyTorch's, and is used only where it computes the same thing."""

import pytest
import torch
from torch import nn

from lmlib.runs import fast_lstm
from lmlib.runs.devices import has_native_bfloat16
from lmlib.runs.fast_lstm import FastLSTM
from lmlib.runs.precision import in_bfloat16

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build has no oneDNN")
SIZE = 24


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """The list grows each time the hand-written layer is used."""
    seen = []
    layer = fast_lstm.lstm_layer
    monkeypatch.setattr(fast_lstm, "lstm_layer", lambda *args: seen.append(1) or layer(*args))
    torch.manual_seed(0)
    return seen


def results_and_gradients(layer, inputs, state, run):
    outputs, (hidden, cell) = run(inputs, state)
    results = [outputs.float(), hidden.float(), cell.float()]
    total = sum((each * torch.linspace(-1, 2, each.numel()).view(each.shape)).sum() for each in results)
    return [*results, *torch.autograd.grad(total, [inputs, *(state or ()), *layer.parameters()])]


def example(seq_len, batch_size, has_state):
    inputs = torch.randn(seq_len, batch_size, 10, requires_grad=True)
    state = tuple(torch.randn(1, batch_size, SIZE, requires_grad=True) for _ in range(2))
    return nn.LSTM(10, SIZE), inputs, state if has_state else None


@pytest.mark.parametrize("has_state", [False, True])
@pytest.mark.parametrize(("seq_len", "batch_size"), [(1, 1), (1, 5), (9, 1), (35, 20)])
def test_every_output_and_gradient_equals_pytorchs_in_float32(seq_len, batch_size, has_state, calls):
    layer, inputs, state = example(seq_len, batch_size, has_state)
    expected = results_and_gradients(layer, inputs, state, layer)
    with FastLSTM():
        found = results_and_gradients(layer, inputs, state, layer)
    assert calls == [1]
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(not has_native_bfloat16(), reason="this processor has no bfloat16")
@pytest.mark.parametrize(("width", "is_used"), [(384, False), (650, True)])
def test_a_wide_network_in_bfloat16_uses_it_and_stays_close_to_float32(width, is_used, calls):
    layer, inputs, state = example(35, 20, has_state=True)
    loss = in_bfloat16(lambda model, inputs, targets, state: (None, *model(inputs, state)), width)
    expected = results_and_gradients(layer, inputs, state, layer)
    found = results_and_gradients(layer, inputs, state, lambda inputs, state: loss(layer, inputs, None, state)[1:])
    assert bool(calls) == is_used
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < (0.01 if is_used else 0.03) * theirs.norm()


@pytest.mark.parametrize(
    "options",
    [
        {"num_layers": 2},
        {"num_layers": 2, "bias": False},
        {"bias": False},
        {"bidirectional": True},
        {"batch_first": True},
        {"hidden_size": 2 * SIZE, "proj_size": SIZE},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_any_other_lstm_is_left_to_pytorch(options, calls):
    layer = nn.LSTM(10, **{"hidden_size": SIZE} | options)
    inputs = torch.randn(4, 3, 10)
    with FastLSTM():
        outputs, _ = layer(inputs)
    assert not calls
    assert torch.equal(outputs, layer(inputs)[0])


def test_a_packed_sequence_is_left_to_pytorch(calls):
    layer = nn.LSTM(10, SIZE)
    packed = nn.utils.rnn.pack_sequence([torch.randn(4, 10), torch.randn(2, 10)])
    with FastLSTM():
        outputs, _ = layer(packed)
    assert not calls
    assert torch.equal(outputs.data, layer(packed)[0].data)
