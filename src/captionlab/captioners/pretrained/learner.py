"""A pretrained model that is fine-tuned, goes on learning in a game, and is saved as a standard one."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image

from captionlab import modelfiles, runtime
from captionlab.captioners.pretrained.card import model_card
from captionlab.captioners.pretrained.checkpoint import Checkpoint
from captionlab.captioners.pretrained.model import PretrainedModel
from captionlab.captioners.pretrained.settings import FineTuning
from captionlab.captioners.task import Task
from captionlab.data.album import Pictures, repeats
from captionlab.files import write_json, write_text
from captionlab.packing import packed
from captionlab.training.loop import fit
lazy from captionlab.captioners.pretrained.self_critical import self_critical

MOST_CAPTIONS = 5  # Of one picture in one example.
WARMUP_STEPS = 4  # At least. At the full rate, a new optimiser's first steps can undo what the model knew.
LEARNING = {"lr", "batch_size", "lora_rank", "lora_dropout", "merge"}  # The settings that a later update keeps.


def _examples(
    pictures: Sequence[Image], groups: Iterable[tuple[int, list[str]]]
) -> tuple[Sequence[Image], list[list[str]]]:
    """A group is a picture's place and captions. A large one becomes several examples, to bound a step's memory."""
    parts = [(place, list(part)) for place, own in groups for part in batched(own, MOST_CAPTIONS, strict=False)]
    index = [place for place, _ in parts]
    chosen = pictures[np.array(index)] if isinstance(pictures, Pictures) else [pictures[i] for i in index]
    return chosen, [own for _, own in parts]


class PretrainedLearner(PretrainedModel):
    """`model` is a Hub id or a folder. Without `settings`, it learns as it was last fine-tuned."""

    def __init__(self, model: str | PathLike[str], settings: FineTuning | None = None) -> None:
        checkpoint = Checkpoint.find(str(model))
        self.settings = settings or FineTuning(**checkpoint.past.get("learning", {}))
        super().__init__(checkpoint.used_as(self.settings.usage()))
        self.notes: list[str] = checkpoint.past.get("notes", [])  # What it has learnt from, for its card.
        self.can_learn = False

    def add_lora(self, rank: int, alpha: int, dropout: float) -> None:
        super().add_lora(rank, alpha, dropout)
        self.can_learn = True

    def make_trainable(self) -> None:
        if not self.can_learn:
            self.add_lora(self.settings.lora_rank, 2 * self.settings.lora_rank, self.settings.lora_dropout)

    def fine_tune(self, task: Task) -> list[dict[str, Any]]:
        settings = self.settings
        runtime.seed(task.seed, "lora")
        self.make_trainable()
        pictures, captions = task.some_pictures(settings.pictures, "pretrain")
        if settings.self_critical:
            train, loss = self_critical(self, pictures, captions, settings.self_critical)
        else:
            train, loss = self.objective(*_examples(pictures, enumerate(captions)))
        held_out, references = task.some_pictures(settings.val_pictures, "val")
        val, val_loss = self.objective(*_examples(held_out, enumerate(references)))
        self.notes = [
            *self.notes,
            f"Fine-tuned on {len(pictures):,} pictures, with {sum(map(len, captions)):,} captions.",
        ]
        with packed(self):
            return fit(
                self,
                lambda batch: (loss if self.training else val_loss)(batch),
                train,
                settings,
                label="decoder",
                seed=task.seed,
                validation=val,
                keep_best=not settings.self_critical,  # It trades likelihood for CIDEr.
                checkpoint=task.checkpoint("decoder"),
            )

    def learn(self, pictures: Sequence[Image], captions: list[str]) -> float:
        """One pass over the examples, in which a picture's distinct captions share its prompt. Returns their loss."""
        groups = []
        for places in repeats(pictures):
            counts = Counter(captions[place] for place in places)
            groups += [(places[0], [own for own in counts if counts[own] > k]) for k in range(max(counts.values()))]
        return self.one_pass(pictures, groups)

    def one_pass(self, pictures: Sequence[Image], groups: Iterable[tuple[int, list[str]]]) -> float:
        self.make_trainable()
        train, loss = self.objective(*_examples(pictures, groups))
        steps = math.ceil(train.count / self.settings.batch_size)
        warmup = max(self.settings.warmup, min(1, WARMUP_STEPS / steps))
        lr = self.settings.lr * min(1, steps / WARMUP_STEPS)  # Fewer steps are only the start of a warm-up.
        training = self.settings.changed(epochs=1, max_steps=None, warmup=warmup, lr=lr)
        with packed(self):
            (epoch,) = fit(self, loss, train, training, label="decoder", seed=int(torch.randint(2**31, ())))
        return float(epoch["train"])

    def save(self, folder: Path) -> None:
        """An adapter over a local folder would break when that moves, so such a model is saved whole."""
        (wrapper,) = self.adapters
        base = self.checkpoint.base
        if merged := self.settings.merge or base.is_local:
            copy.deepcopy(wrapper).merge_and_unload().save_pretrained(folder)
        else:
            lora = wrapper.active_peft_config
            lora.base_model_name_or_path, lora.revision = base.name, base.revision
            if isinstance(lora.target_modules, set):  # Or its order would change from run to run.
                lora.target_modules = sorted(lora.target_modules)
            wrapper.save_pretrained(folder, save_embedding_layers=False)
        self.processor.save_pretrained(folder)
        usage = self.checkpoint.usage.changed(prompt=self.prompter.prompt)
        described = {"usage": usage.model_dump(), "learning": self.settings.model_dump(include=LEARNING)}
        facts = {"notes": self.notes, "weights": self.network.num_parameters()}
        write_json(folder / modelfiles.DESCRIPTION, modelfiles.PRETRAINED | described | facts)
        write_text(folder / "README.md", model_card(base, merged, self.prompter, self.forcing.start_length, self.notes))
        for weights in folder.glob("*.safetensors"):  # safetensors makes them private.
            weights.chmod((folder / "README.md").stat().st_mode)
