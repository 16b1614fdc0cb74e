"""The Gaussian diffusion process and its noise schedules."""

import torch
from torch import Tensor, nn

SIGNAL = 6.0


def square_root_schedule(timesteps: int) -> Tensor:
    """Diffusion-LM's (Li et al. 2022)."""
    curve = 1 - (torch.arange(timesteps + 1, dtype=torch.float64) / timesteps + 1e-4).sqrt()
    beta = (1 - curve[1:] / curve[:-1].clamp_min(1e-12)).clamp_max(0.999)
    return torch.cat([torch.ones(1), (1 - beta).cumprod(0)])


def signal_schedule(timesteps: int, embedding: int) -> Tensor:
    """An embedding's length falls evenly from SIGNAL noise deviations to none: where words are in doubt."""
    ratio = torch.linspace(SIGNAL, 0, timesteps + 1, dtype=torch.float64)[:-1].square() / embedding
    return torch.cat([torch.ones(1), ratio / (1 + ratio)])


class Process(nn.Module):
    """`alpha_bar[t]` is ᾱ after t steps of noise, for t = 0..T; `alpha_bar[0]` is 1."""

    alpha_bar: Tensor

    def __init__(self, alpha_bar: Tensor) -> None:
        super().__init__()
        self.timesteps = len(alpha_bar) - 1
        self.register_buffer("alpha_bar", alpha_bar.float(), persistent=False)

    def add_noise(self, x0: Tensor, t: Tensor, noise: Tensor) -> Tensor:
        """q(x_t | x_0), for x_0 [B, L, E]. Times broadcast to [B, L]."""
        alpha_bar = self.alpha_bar[t, None]
        return alpha_bar.sqrt() * x0 + (1 - alpha_bar).sqrt() * noise

    def posterior(self, x0: Tensor, xt: Tensor, t: Tensor | int, s: Tensor | int) -> tuple[Tensor, Tensor]:
        """Mean and variance of q(x_s | x_t, x_0) for s ≤ t."""
        at, earlier = self.alpha_bar[t, None], self.alpha_bar[s, None]
        kept = at / earlier
        mean = (earlier.sqrt() * (1 - kept) * x0 + kept.sqrt() * (1 - earlier) * xt) / (1 - at)
        return mean, (1 - kept) * (1 - earlier) / (1 - at)

    def schedule(self, steps: int) -> list[tuple[int, int]]:
        """`steps` evenly spaced jumps (t, s), from T down to 0."""
        times = torch.linspace(self.timesteps, 0, steps + 1).round().long().tolist()
        return list(zip(times, times[1:], strict=False))
