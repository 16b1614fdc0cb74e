"""The one training loop: AdamW on accelerate, resumable, on any number of processes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from captionlab import runtime
from captionlab.config import Training
from captionlab.errors import CaptionlabError
from captionlab.kernels import FastLinear, has_bfloat16
from captionlab.progress import log, track
from captionlab.seeds import derive_seed
from captionlab.training.checkpoints import Checkpoint

Batch = dict[str, Tensor]
BUCKET = 32  # Batches whose examples are sorted by length together.


@dataclass
class Examples:
    """`collate` turns example numbers into tensors [B, ...]; it makes every random draw but dropout."""

    count: int
    collate: Callable[[np.ndarray], Batch]
    lengths: np.ndarray | None = None

    @classmethod
    def numbered(cls, count: int) -> Examples:
        """For a loss that finds its own examples, by a batch's `index`."""
        return cls(count, lambda index: {"index": torch.from_numpy(np.asarray(index))})


class _Objective(nn.Module):
    """Puts a loss behind `forward`, where accelerate adds autocasting and gradient averaging."""

    def __init__(self, model: nn.Module, loss: Callable[[Batch], Tensor]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Batch) -> Tensor:
        return self.loss(batch)


def epoch_batches(examples: Examples, batch_size: int, seed: int) -> list[np.ndarray]:
    """Every example once, in shuffled batches of nearly equal size and of similar lengths."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(examples.count)
    if examples.lengths is not None:
        for start in range(0, examples.count, BUCKET * batch_size):
            bucket = order[start : start + BUCKET * batch_size]
            bucket[:] = bucket[np.argsort(examples.lengths[bucket], kind="stable")]
    parts = np.array_split(order, math.ceil(examples.count / batch_size))
    return [parts[i] for i in rng.permutation(len(parts))]


def learning_rate(settings: Training, step: int, steps: int) -> float:
    warmup = min(1.0, (step + 1) / max(1.0, settings.warmup * steps))
    return settings.lr * warmup * (1 - step / steps if settings.schedule == "linear" else 1)


@torch.no_grad()
@FastLinear()
def mean_loss(model: nn.Module, loss: Callable[[Batch], Tensor], examples: Examples, batch_size: int) -> float:
    model.eval()
    runtime.seed("validation")
    total = 0.0
    for rows in epoch_batches(examples, batch_size, 0):
        total += loss({k: v.to(runtime.device()) for k, v in examples.collate(rows).items()}).sum().item()
    return total / examples.count


def fit(
    model: nn.Module,
    loss: Callable[[Batch], Tensor],
    train: Examples,
    settings: Training,
    *,
    label: str,
    seed: int,
    validation: Examples | None = None,
    keep_best: bool = False,
    checkpoint: Checkpoint | None = None,
    measure: Callable[[int], dict[str, float]] | None = None,
) -> list[dict[str, Any]]:
    """Minimise the mean of `loss` (one value an example) and return one row of losses an epoch.

    Each process collates the same batch and takes its share of the rows, so the gradient does not
    depend on the number of processes. `keep_best` ends on the epoch of lowest validation loss. `measure` is given
    each epoch's number, and adds to its row.
    """
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="bf16" if has_bfloat16() else "no")
    rank, world = accelerator.process_index, accelerator.num_processes
    objective = accelerator.prepare(_Objective(model, loss))
    weights = {name: p for name, p in model.named_parameters() if p.requires_grad}
    groups = [
        {"params": [p for p in weights.values() if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in weights.values() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    per_epoch = math.ceil(train.count / settings.batch_size)
    steps = min(settings.epochs * per_epoch, settings.max_steps or settings.epochs * per_epoch)

    state: dict[str, Any] = {"step": 0, "loss": 0.0, "history": []}
    best: dict[str, Tensor] = {}
    if checkpoint and (stored := checkpoint.load()):
        tensors, state = stored
        best = tensors.get("best", {})
        model.load_state_dict(tensors["weights"], strict=False)
        for key, value in tensors["optimizer"].items():
            name, moment = key.rsplit(":", 1)
            optimizer.state[weights[name]][moment] = value.to(accelerator.device)
    accelerator.wait_for_everyone()

    order: list[np.ndarray] = []
    for step in track(range(state["step"], steps), label):
        epoch, position = divmod(step, per_epoch)
        if position == 0 or not order:
            order = epoch_batches(train, settings.batch_size, derive_seed(seed, label, epoch))
            model.train()
        runtime.seed(seed, label, step, "batch")
        batch = {k: v[rank::world].to(accelerator.device) for k, v in train.collate(order[position]).items()}
        runtime.seed(seed, label, step, "dropout", rank)
        value = objective(batch).sum() * world / len(order[position])
        accelerator.backward(value)
        norm = nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
        mean = accelerator.reduce(value.detach(), "mean").item()
        if not math.isfinite(mean + norm.item()):
            raise CaptionlabError(
                f"{label}: the loss or its gradient is not finite at step {step + 1}. Nothing from that "
                f"step was saved. Lower the learning rate (now {settings.lr:g})."
            )
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(settings, step, steps)
        optimizer.step()
        optimizer.zero_grad()

        state["step"], state["loss"] = step + 1, state["loss"] + mean
        if position + 1 == per_epoch or step + 1 == steps:
            row = {"model": label, "epoch": epoch + 1, "train": state["loss"] / (position + 1)}
            if validation:
                row["val"] = mean_loss(model, loss, validation, 4 * settings.batch_size)
                log.info("%s: epoch %d, loss %.4f, validation %.4f", label, epoch + 1, row["train"], row["val"])
                if keep_best and all(row["val"] < earlier["val"] for earlier in state["history"]):
                    best = {name: p.detach().cpu().clone() for name, p in weights.items()}
            state["history"].append(row | (measure(epoch + 1) if measure else {}))
            state["loss"] = 0.0
        if checkpoint and rank == 0 and (checkpoint.due() or step + 1 == steps):
            moments = {f"{n}:{k}": v for n, p in weights.items() for k, v in optimizer.state[p].items()}
            checkpoint.save({"weights": dict(weights), "optimizer": moments, "best": best}, state)

    model.load_state_dict(best, strict=False)
    model.eval()
    return list(state["history"])
