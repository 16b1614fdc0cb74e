"""Dropout that draws a quarter as many random numbers, which are slow on a CPU."""

import torch
from torch import Tensor, nn

LEVELS = 2**16  # The rate is rounded to one of these.


class QuickDropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        dropped = round(self.p * LEVELS)
        if not (self.training and x.is_cpu and 0 < dropped < LEVELS):
            return super().forward(x)
        bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - LEVELS // 2
        return x * kept.to(x.dtype).mul_(LEVELS / (LEVELS - dropped))


def quicken_dropout(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is nn.Dropout:
            layer.__class__ = QuickDropout
