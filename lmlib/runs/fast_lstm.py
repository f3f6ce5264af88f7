"""A quicker way to train a wide `nn.LSTM` in bfloat16 on a CPU. It computes the same thing, and tests hold it to that.

PyTorch's own kernel slows down as the layer gets wider: at hidden size 650, half of its time is not spent multiplying.
Here only the product with the previous hidden state is computed step by step, because nothing else has to wait for the
step before. The product with the inputs, and both gradients for the weights, are each one product for all the steps.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

# Each takes the gradient for the function's output, and that output. It returns the gradient for the function's input.
sigmoid_backward = torch.ops.aten.sigmoid_backward
tanh_backward = torch.ops.aten.tanh_backward


class FastLSTM(TorchFunctionMode):
    """Inside this, an `nn.LSTM` with one layer and PyTorch's default options is computed by `lstm_layer`."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.lstm and isinstance(args[1], tuple | list):  # A packed sequence has other arguments.
            inputs, (hidden, cell), weights, has_biases, *_, batch_first = args
            # More layers, a second direction or a projection would each bring more weights than these four.
            is_plain = has_biases and len(weights) == 4 and not batch_first
            if is_plain and torch.backends.mkldnn.enabled:
                return lstm_layer(inputs, hidden, cell, *weights)
        return function(*args, **(kwargs or {}))


def lstm_layer(
    inputs: Tensor, hidden: Tensor, cell: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor, bias_hh: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Every hidden state (seq_len, batch_size, D), then the last hidden state and cell state (1, batch_size, D)."""
    from_inputs = F.linear(inputs, weight_ih, bias_ih + bias_hh)  # Autocast decides the precision of this product.
    outputs, last_cell = Recurrence.apply(from_inputs, weight_hh.to(from_inputs.dtype), hidden[0], cell[0])
    return outputs, outputs[-1:], last_cell[None]


def prepare_product(weight: Tensor, batch_size: int) -> Callable[[Tensor], Tensor]:
    """`lambda x: F.linear(x, weight)`, with the weight rearranged for oneDNN once, and not in every call."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, batch_size)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, None, "none", [], "")


class Recurrence(torch.autograd.Function):
    """The LSTM's loop over time, differentiated by hand. Its products have the precision of the weights.

    The gates and the cell state stay in float32, so that rounding errors do not add up from step to step.
    """

    @staticmethod
    def forward(ctx: Any, from_inputs: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = from_inputs.to(torch.float32, copy=True)  # (seq_len, batch_size, 4D)
        i, f, g, o = gates.chunk(4, dim=2)  # These are views, so they change when `gates` does.
        # Row t of h and of c is the state before step t.
        h = weight.new_empty(len(gates) + 1, *hidden.shape)
        c = gates.new_empty(len(gates) + 1, *cell.shape)
        h[0], c[0] = hidden, cell
        tanh_c = torch.empty_like(c[1:])
        multiply = prepare_product(weight, len(hidden))

        for t in range(len(gates)):
            gates[t] += multiply(h[t])
            candidate = g[t].contiguous().tanh()
            gates[t].sigmoid_()
            g[t] = candidate
            c[t + 1] = f[t] * c[t] + i[t] * g[t]
            tanh_c[t] = c[t + 1].tanh()
            h[t + 1] = o[t] * tanh_c[t]

        ctx.save_for_backward(weight, gates, h, c, tanh_c)
        return h[1:].clone(), c[-1].clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, outputs_grad: Tensor, c_grad: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        weight, gates, h, c, tanh_c = ctx.saved_tensors
        i, f, g, o = gates.chunk(4, dim=2)
        gates_grad = weight.new_empty(gates.shape)  # for the sums that go into each sigmoid and tanh
        i_grad, f_grad, g_grad, o_grad = gates_grad.chunk(4, dim=2)
        h_grad = torch.zeros_like(h[0])
        multiply = prepare_product(weight.T, len(h_grad))

        for t in reversed(range(len(gates))):
            h_grad = outputs_grad[t].float() + h_grad  # h is an output, and it is also used by the next step.
            # h = o tanh(c)
            o_grad[t] = sigmoid_backward(h_grad * tanh_c[t], o[t])
            c_grad = c_grad + tanh_backward(h_grad * o[t], tanh_c[t])
            # c = f (the previous c) + i g
            f_grad[t] = sigmoid_backward(c_grad * c[t], f[t])
            i_grad[t] = sigmoid_backward(c_grad * g[t], i[t])
            g_grad[t] = tanh_backward(c_grad * i[t], g[t])
            c_grad = c_grad * f[t]
            h_grad = multiply(gates_grad[t])

        weight_grad = gates_grad.flatten(0, 1).T @ h[:-1].flatten(0, 1)
        return gates_grad, weight_grad, h_grad, c_grad
