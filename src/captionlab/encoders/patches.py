"""An image tower's patch vectors, pooled to a grid."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def with_patches(pooled: Tensor, patches: Tensor, grid: int, more: Sequence[Tensor] = ()) -> np.ndarray:
    """[N, D], [N, P, D] and any `more` [N, D] to unit vectors [N, 1 + grid² + more, D]."""
    cells = F.adaptive_avg_pool2d(patches.mT.unflatten(2, (math.isqrt(patches.shape[1]), -1)), grid).flatten(2)
    return np.asarray(F.normalize(torch.stack([pooled, *cells.unbind(2), *more], 1), dim=2).cpu())
