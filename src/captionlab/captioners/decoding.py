"""From next-token logits to whole captions: nucleus sampling and beam search. Finished rows are dropped, and finding
them is a step's one wait for a GPU.
"""

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab.config import Sampling
from captionlab.tensors import draw


class Stream(Protocol):
    """Captions in the making, with each one's next-token `logits` [B, V]."""

    logits: Tensor

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        """Keep `rows` (all of them if None), and append a token to each."""


def decode(stream: Stream, sampling: Sampling, end: int, limit: int) -> list[list[int]]:
    """At most `limit` tokens a caption, without the end token."""
    tokens = (_search if sampling.beams > 1 else _sample)(stream, sampling, end, limit)
    return [row[: [*row, end].index(end)] for row in tokens.tolist()]


def next_tokens(logits: Tensor, sampling: Sampling) -> Tensor:
    """[B, V] to [B]: greedy at temperature 0, otherwise an exact draw from the top-p nucleus.

    A token is in the nucleus when the likelier tokens hold less than `top_p` of the mass.
    """
    if sampling.temperature == 0:
        return logits.argmax(1)
    probabilities = (logits.float() / sampling.temperature).softmax(1)
    return (draw_again if logits.is_cpu else draw_sorted)(probabilities, sampling.top_p)


def draw_again(probabilities: Tensor, top_p: float) -> Tensor:
    """Until the token is in the nucleus, which takes 1 / top_p tries on average. A CPU sorts a vocabulary slowly."""
    chosen, waiting = torch.empty(len(probabilities), dtype=torch.long), torch.arange(len(probabilities))
    while len(waiting):
        chosen[waiting] = drawn = draw(probabilities)
        outside = (probabilities * (probabilities > probabilities.gather(1, drawn[:, None]))).sum(1) >= top_p
        waiting, probabilities = waiting[outside], probabilities[outside]
    return chosen


def draw_sorted(probabilities: Tensor, top_p: float) -> Tensor:
    """A GPU sorts quickly, and each try of `draw_again` would make the host wait for it."""
    ordered, order = probabilities.sort(descending=True)
    return order.gather(1, draw(ordered * (ordered.cumsum(1) - ordered < top_p))[:, None])[:, 0]


def _sample(stream: Stream, sampling: Sampling, end: int, limit: int) -> Tensor:
    live = torch.arange(len(stream.logits), device=stream.logits.device)
    tokens = live.new_full((len(live), limit), end)
    for position in range(limit):
        tokens[live, position] = chosen = next_tokens(stream.logits, sampling)
        going = (chosen != end).nonzero()[:, 0]
        if not len(going) or position + 1 == limit:
            break
        stream.advance(going if len(going) < len(live) else None, chosen[going])
        live = live[going]
    return tokens


def _search(stream: Stream, sampling: Sampling, end: int, limit: int) -> Tensor:
    """transformers' beam search: the finished caption with the best mean log-probability a token."""
    (count, size), beams = stream.logits.shape, sampling.beams
    live = torch.arange(count, device=stream.logits.device)
    best, paths = live.new_full((count, limit), end), live.new_empty(count, 0)
    scores, finished = stream.logits.new_zeros(count, 1), stream.logits.new_full((count, beams), -torch.inf)
    for length in range(1, limit + 1):
        images = torch.arange(len(live), device=live.device)[:, None]
        total = stream.logits.log_softmax(1).view(len(live), -1, size) + scores[:, :, None]
        top, index = total.flatten(1).topk(2 * beams)
        parents, tokens = images * scores.shape[1] + index // size, index % size
        extended = torch.cat([paths[parents], tokens[:, :, None]], 2)
        ends = (tokens == end) | (length == limit)

        ending = torch.where(ends, top / length, -torch.inf)[:, :beams]
        score, which = ending.max(1)
        better = score > finished[:, 0]
        ended = F.pad(extended[images[:, 0], which], (0, limit - length), value=end)
        best[live] = torch.where(better[:, None], ended, best[live])
        finished = torch.cat([finished, ending], 1).topk(beams).values

        scores, kept = top.masked_fill(ends, -torch.inf).topk(beams)
        going = (scores[:, 0] / length > finished[:, -1]).nonzero()[:, 0]
        if not len(going):
            break
        paths = extended[images, kept][going].flatten(0, 1)
        stream.advance(parents[images, kept][going].flatten(), paths[:, -1])
        live, scores, finished = live[going], scores[going], finished[going]
    return best
