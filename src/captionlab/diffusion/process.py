"""The Gaussian diffusion process, with Diffusion-LM's square-root schedule (Li et al. 2022)."""

import torch
from torch import Tensor, nn


class Process(nn.Module):
    """`alpha_bar[t]` is ᾱ after t steps of noise, for t = 0..T; `alpha_bar[0]` is 1."""

    alpha_bar: Tensor

    def __init__(self, timesteps: int) -> None:
        super().__init__()
        self.timesteps = timesteps
        curve = 1 - (torch.arange(timesteps + 1, dtype=torch.float64) / timesteps + 1e-4).sqrt()
        beta = (1 - curve[1:] / curve[:-1].clamp_min(1e-12)).clamp_max(0.999)
        self.register_buffer("alpha_bar", torch.cat([torch.ones(1), (1 - beta).cumprod(0)]).float(), persistent=False)

    def add_noise(self, x0: Tensor, t: Tensor, noise: Tensor) -> Tensor:
        """q(x_t | x_0), for x_0 [B, L, E] and t [B]."""
        alpha_bar = self.alpha_bar[t, None, None]
        return alpha_bar.sqrt() * x0 + (1 - alpha_bar).sqrt() * noise

    def posterior(self, x0: Tensor, xt: Tensor, t: int, s: int) -> tuple[Tensor, Tensor]:
        """Mean and variance of q(x_s | x_t, x_0) for s < t."""
        at, earlier = self.alpha_bar[t], self.alpha_bar[s]
        kept = at / earlier
        mean = (earlier.sqrt() * (1 - kept) * x0 + kept.sqrt() * (1 - earlier) * xt) / (1 - at)
        return mean, (1 - kept) * (1 - earlier) / (1 - at)

    def schedule(self, steps: int) -> list[tuple[int, int]]:
        """`steps` evenly spaced jumps (t, s), from T down to 0."""
        times = torch.linspace(self.timesteps, 0, steps + 1).round().long().tolist()
        return list(zip(times, times[1:], strict=False))
