"""Weights laid out once for oneDNN. A plain product on a CPU rearranges its weights at every call, which takes over
half of its time when it has few rows, as in decoding.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from captionlab.kernels import onednn_linear

SMALLEST = 2**18  # Weights in a layer. A smaller one stays in the processor's cache, and gains little.
PACKED_BYTES = 2**30  # Bytes of weights that get a copy. Training makes a second, for the gradients.
ROWS = 64  # What oneDNN is told to expect. Its layout serves any number.
LEARNING_ROWS = 512  # With more, a layer's two copies would gain under a tenth.


class _Packed:
    """A layer's `forward`. Each copy is made when it is first needed."""

    def __init__(self, layer: Any) -> None:
        self.plain, self.bias = layer.forward, layer.bias
        self.weight = layer.weight.detach().T if type(layer) is Conv1D else layer.weight.detach()

    @cached_property
    def forwards(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight, ROWS)

    @cached_property
    def backwards(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.T, ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.numel() // x.shape[-1]  # With one, each weight is read once anyway.
        if rows < 2 or (x.requires_grad and rows > LEARNING_ROWS) or torch.is_autocast_enabled("cpu"):
            return self.plain(x)
        return _Product.apply(x, self) if x.requires_grad else onednn_linear(x, self.forwards, self.bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: _Packed) -> Tensor:
        ctx.layer = layer
        return onednn_linear(x, layer.forwards, layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return onednn_linear(gradient.contiguous(), ctx.layer.backwards), None


def _suits(layer: Any) -> bool:
    if type(layer) not in (nn.Linear, Conv1D) or layer.weight.numel() < SMALLEST:
        return False
    learns = torch.is_grad_enabled() and any(part.requires_grad for part in layer.parameters())
    return layer.weight.is_cpu and layer.weight.dtype == torch.float32 and not learns


@contextmanager
def packed(model: nn.Module) -> Iterator[None]:
    """Its large layers that cannot learn use packed copies, until the block ends. Their weights must not change in it.

    Which layers they are depends on the model alone, so that results are the same to the last bit in every run.
    """
    layers, size = [], 0
    for layer in filter(_suits, model.modules()) if torch.backends.mkldnn.is_available() else ():
        size += sum(part.nbytes for part in layer.parameters())
        if size <= PACKED_BYTES and "forward" not in vars(layer):  # An outer block may have packed it.
            layers.append(layer)
    for layer in layers:
        layer.forward = _Packed(layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
