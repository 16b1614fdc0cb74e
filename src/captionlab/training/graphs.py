"""A training step as a CUDA graph. A compact model's step is hundreds of kernels, each quicker than its launch."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

Batch = dict[str, Tensor]


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Batch
    result: Tensor
    gradients: list[Tensor | None]


class Replayed:
    """Stands for `step`, which gives `weights` their gradients and must never wait for a value from the GPU."""

    def __init__(self, step: Callable[[Batch], Tensor], weights: Iterable[nn.Parameter]) -> None:
        self.step, self.weights = step, list(weights)
        self.recordings: dict[tuple[torch.Size, ...], Recording] = {}

    def _record(self, batch: Batch) -> Recording:
        graph, stream, batch = torch.cuda.CUDAGraph(), torch.cuda.Stream(), {k: v.clone() for k, v in batch.items()}
        stream.wait_stream(torch.cuda.current_stream())
        with torch.random.fork_rng([stream.device]):
            with torch.cuda.stream(stream):  # Libraries set themselves up in a first run, which cannot be recorded.
                self.step(batch)
            for weight in self.weights:
                weight.grad = None
            with torch.cuda.graph(graph, stream=stream):
                result = self.step(batch)
        return Recording(graph, batch, result, [weight.grad for weight in self.weights])

    def __call__(self, batch: Batch) -> Tensor:
        if (shapes := tuple(tensor.shape for tensor in batch.values())) not in self.recordings:
            self.recordings[shapes] = self._record(batch)
        recording = self.recordings[shapes]
        for key, tensor in batch.items():
            recording.batch[key].copy_(tensor)
        recording.graph.replay()
        for weight, gradient in zip(self.weights, recording.gradients, strict=True):
            weight.grad = gradient
        return recording.result
