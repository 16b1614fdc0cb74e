"""The processor's fastest matrix products."""

from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()


def has_bfloat16() -> bool:
    """Whether the hardware multiplies it natively. Training then uses it."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return AVX512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class FastLinear(TorchFunctionMode, ContextDecorator):
    """Sends float32 layers whose weights need no gradient to oneDNN.

    torch gives them to MKL, which leaves AVX-512 unused on AMD's processors and so runs at half the speed.
    """

    def __enter__(self) -> Any:
        """It makes every call slower, so it stays out of the way where it has nothing to gain."""
        return super().__enter__() if _gains() else self

    def __exit__(self, *error: Any) -> None:
        if _gains():
            super().__exit__(*error)

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not kwargs:
            linear = _Frozen.apply if torch.is_grad_enabled() else onednn_linear
            if func is F.linear and _suits(*args):
                return linear(*args)
            if func is torch.addmm and args[0].ndim == 1 and _suits(args[1], args[2], args[0]):
                return linear(args[1], args[2].T, args[0])  # GPT-2's layers are transposed.
        return func(*args, **(kwargs or {}))


def _gains() -> bool:
    return AVX512 and not torch.cuda.is_available()


def _suits(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> bool:
    learns = torch.is_grad_enabled() and any(part is not None and part.requires_grad for part in (weight, bias))
    in_float32 = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    rows = 2 if weight.numel() > 2**19 else 8  # Fewer do not repay the call to oneDNN.
    return in_float32 and not learns and x.numel() >= rows * x.shape[-1]


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        ctx.weight = weight
        return onednn_linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return onednn_linear(gradient.contiguous(), ctx.weight.T), None, None
