"""A pretrained image-to-text model that captions and learns."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.pytorch_utils import Conv1D
lazy import peft

from captionlab import runtime
from captionlab.captioners.loading import refusing
from captionlab.captioners.pretrained.checkpoint import Checkpoint
from captionlab.captioners.pretrained.forcing import Forcing
from captionlab.captioners.pretrained.generation import generate
from captionlab.captioners.pretrained.prompts import Prompter
from captionlab.captioners.pretrained.sights import Sights
from captionlab.captioners.pretrained.vision import Seen, Vision
from captionlab.config import Sampling
from captionlab.data.album import places_of, repeats
from captionlab.kernels import FastLinear
from captionlab.packing import packed
from captionlab.progress import track
from captionlab.tensors import IGNORED
from captionlab.training.loop import Batch, Examples
lazy from captionlab.captioners.pretrained.quick_lora import quicken

ROWS = 96  # Captions, or beams, decoded together.
PICTURES = 32  # Of one batch.


def _filled(groups: Iterable[list[int]], size: int) -> list[list[list[int]]]:
    """Batches of at most `size` places. A group is parted only if it is larger than that."""
    filled: list[list[list[int]]] = []
    for part in (places[i : i + size] for places in groups for i in range(0, len(places), size)):
        if not filled or len(filled[-1]) == PICTURES or sum(map(len, filled[-1])) + len(part) > size:
            filled.append([])
        filled[-1].append(part)
    return filled


class PretrainedModel(nn.Module):
    caches_pictures = True  # So a study gives it `Pictures`, and reads only those that it has not seen.

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.checkpoint, self.processor = checkpoint, checkpoint.processor()
        self.network, wrapper = checkpoint.network()
        self.adapters = [wrapper] if wrapper else []  # In a list, or its weights would be counted twice.
        if wrapper:
            quicken(self.network)
        self.prompter = Prompter(self.processor, checkpoint.usage, self.network.generation_config)
        self.vision = Vision(self.network)
        self.sights = Sights(self._see, self.processor.image_processor.to_json_string())
        self.eval()

    @FastLinear()
    def _see(self, picture: Image) -> Seen:
        """Always by the same kernels, so that the cache holds the same whichever job filled it."""
        self.network.eval()
        in_full = torch.autocast(runtime.device().type, enabled=False)
        with refusing(self.checkpoint.own.name, "read a picture"), in_full, packed(self):
            return self.vision.see(self.prompter.inputs(picture))

    def recall(self, pictures: Sequence[Image], chosen: Iterable[int]) -> list[Seen]:
        seen = [self.sights.of(pictures, index) for index in chosen]
        self.train(self.training)  # Encoding leaves the network as for evaluation.
        return seen

    @torch.no_grad()
    def caption(self, pictures: Sequence[Image], sampling: Sampling) -> list[str]:
        said: dict[int, str] = {}
        with packed(self):
            self.sights.encode(pictures)
            for batch in track(_filled(repeats(pictures), max(1, ROWS // sampling.beams)), "captioning"):
                seen = self.recall(pictures, [places[0] for places in batch])
                for alike in places_of([own.prompt for own in seen]):
                    captions = self._generate([seen[i] for i in alike], [len(batch[i]) for i in alike], sampling)
                    said |= zip([*batch[i] for i in alike], captions, strict=True)
        return [said[index] for index in range(len(pictures))]

    @FastLinear()
    def _generate(self, seen: list[Seen], counts: list[int], sampling: Sampling) -> list[str]:
        self.network.eval()
        with refusing(self.checkpoint.own.name, "caption"):
            return self.prompter.captions(generate(self.vision, seen, counts, sampling, self.prompter.max_tokens))

    @cached_property
    def forcing(self) -> Forcing:
        self.network.eval()
        with refusing(self.checkpoint.own.name, "caption"):
            return Forcing(self.vision, self.sights.probe)

    def add_lora(self, rank: int, alpha: int, dropout: float) -> None:
        """On every linear layer after the vision side, but the output head. An adapter that it has is kept."""
        used = self._layers_used(lambda: self.logits([self.sights.probe], [self.tokenize(["a"])]))
        if self.adapters:
            for name, weight in self.network.named_parameters():  # The vision side's output is stored.
                layer = name.rpartition(".")[0].partition(".lora_")[0]
                weight.requires_grad_(weight.requires_grad and layer in used)
            return
        words = self.network.config.get_text_config(decoder=True).vocab_size
        layers = [
            name
            for name, layer in used.items()
            if isinstance(layer, Conv1D) or (isinstance(layer, nn.Linear) and layer.out_features != words)
        ]
        transposed = any(isinstance(used[name], Conv1D) for name in layers)
        lora = peft.LoraConfig(
            r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=layers, fan_in_fan_out=transposed
        )
        with refusing(self.checkpoint.own.name, "take LoRA"):
            self.adapters = [peft.get_peft_model(self.network, lora, revision=self.checkpoint.base.revision).eval()]
        quicken(self.network)

    @torch.no_grad()
    def _layers_used(self, run: Callable[[], Any]) -> dict[str, nn.Module]:
        self.forcing  # noqa: B018 (Its probe runs the vision side.)
        called: set[nn.Module] = set()
        with nn.modules.module.register_module_forward_pre_hook(lambda layer, _: called.add(layer)):
            run()
        return {name: layer for name, layer in self.network.named_modules() if layer in called}

    def tokenize(self, captions: Sequence[str]) -> Tensor:
        """[B, L] with the end token, padded with IGNORED."""
        rows = [torch.tensor(self.prompter.answer(caption)) for caption in captions]
        return pad_sequence(rows, batch_first=True, padding_value=IGNORED)

    @FastLinear()
    def logits(self, seen: list[Seen], tokens: list[Tensor]) -> list[Tensor]:
        """For each picture, with the tokens [k, L] of its k captions, the logits [N, V] of the N real tokens."""
        found: dict[int, Tensor] = {}
        for places in places_of([(own.prompt, len(answers)) for own, answers in zip(seen, tokens, strict=True)]):
            answers = torch.cat([tokens[place] for place in places]).to(runtime.device())
            answers = answers[:, : (answers != IGNORED).sum(1).max()]
            real = answers != IGNORED
            # Padding repeats a real token: token 0 might stand for an image.
            logits = self.forcing.logits([seen[place] for place in places], answers.where(real, answers[:, :1]), real)
            found |= zip(places, logits.split(real.view(len(places), -1).sum(1).tolist()), strict=True)
        return [found[place] for place in range(len(seen))]

    def token_losses(self, seen: list[Seen], captions: list[list[str]]) -> list[Tensor]:
        """For each picture, the cross-entropy [k, L] of its k captions' tokens, and 0 past their ends."""
        tokens = self.tokenize([*own for own in captions]).to(runtime.device())
        each = list(tokens.split(list(map(len, captions))))
        return [
            torch.zeros(own.shape, device=own.device).masked_scatter(
                own != IGNORED, F.cross_entropy(logits.float(), own[own != IGNORED], reduction="none")
            )
            for logits, own in zip(self.logits(seen, each), each, strict=True)
        ]

    def objective(
        self, pictures: Sequence[Image], captions: list[list[str]]
    ) -> tuple[Examples, Callable[[Batch], Tensor]]:
        """For `fit`. An example is a picture with all of its captions, and a batch's mean is that over its tokens."""
        with packed(self):
            self.sights.encode(pictures)

        def loss(batch: Batch) -> Tensor:
            chosen = batch["index"].tolist()
            said = [captions[index] for index in chosen]
            sums = [own.sum() for own in self.token_losses(self.recall(pictures, chosen), said)]
            return torch.stack(sums) * len(chosen) / (self.tokenize([*own for own in said]) != IGNORED).sum().item()

        return Examples.numbered(len(pictures)), loss
