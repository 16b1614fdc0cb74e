"""An image tower's patch vectors, pooled to a grid."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def with_patches(pooled: Tensor, patches: Tensor, grid: int) -> np.ndarray:
    """[N, D] and [N, P, D] to unit vectors [N, 1 + grid², D]."""
    cells = F.adaptive_avg_pool2d(patches.mT.unflatten(2, (math.isqrt(patches.shape[1]), -1)), grid).flatten(2).mT
    return np.asarray(F.normalize(torch.cat([pooled[:, None], cells], 1), dim=2).cpu())
