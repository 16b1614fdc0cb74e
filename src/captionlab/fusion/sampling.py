"""Choosing the next token."""

import torch
from torch import Tensor

from captionlab.config import Sampling


def next_tokens(logits: Tensor, sampling: Sampling) -> Tensor:
    """[B, V] to [B]: greedy at temperature 0, otherwise an exact draw from the top-p nucleus.

    A token is in the nucleus when the likelier tokens hold less than `top_p` of the mass. Redrawing
    until that holds takes 1 / top_p tries on average and needs no sort of the vocabulary.
    """
    if sampling.temperature == 0:
        return logits.argmax(1)
    probabilities = (logits.float() / sampling.temperature).softmax(1)
    chosen = torch.empty(len(logits), dtype=torch.long, device=logits.device)
    waiting = torch.arange(len(logits), device=logits.device)
    while len(waiting):
        cumulative = probabilities.cumsum(1)
        point = torch.rand_like(cumulative[:, :1]) * cumulative[:, -1:]
        drawn = torch.searchsorted(cumulative, point, right=True).clamp_max(logits.shape[1] - 1)
        chosen[waiting] = drawn[:, 0]
        outside = (probabilities * (probabilities > probabilities.gather(1, drawn))).sum(1) >= sampling.top_p
        waiting, probabilities = waiting[outside], probabilities[outside]
    return chosen
