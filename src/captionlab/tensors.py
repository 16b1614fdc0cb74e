"""Small tensor routines that several modules use."""

import math

import torch
from torch import Tensor

IGNORED = -100  # Pads the tokens of a caption.


def draw(weights: Tensor) -> Tensor:
    """An index along the last dimension, in proportion to `weights`. Faster than `multinomial` on wide rows."""
    cumulative = weights.cumsum(-1)
    point = torch.rand_like(cumulative[..., :1]) * cumulative[..., -1:]
    return torch.searchsorted(cumulative, point, right=True)[..., 0].clamp_max(weights.shape[-1] - 1)


def sum_by_row(values: Tensor, where: Tensor) -> Tensor:
    """One value for each true place of `where` [B, L], summed within each row [B]."""
    return values.new_zeros(where.shape).masked_scatter(where, values).sum(1)


def evenly(size: int, count: int) -> Tensor:
    """`count` of `size` indices, none drawn again before all have been."""
    return torch.randperm(size).repeat(math.ceil(count / size))[:count]
