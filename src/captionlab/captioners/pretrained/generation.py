"""Answers to a prompt: by the library's `generate`, or by our own loop where that gives the same tokens sooner."""

from typing import Any

import torch
from torch import Tensor
from transformers import GenerationMixin

from captionlab.captioners.decoding import decode
from captionlab.captioners.pretrained.vision import Seen, Vision
from captionlab.config import Sampling

OVERRIDDEN = {"do_sample", "temperature", "top_p", "top_k", "num_beams", "max_length", "max_new_tokens"}
INERT = {"bos_token_id", "pad_token_id", "use_cache", "transformers_version", "_from_model_config"}


def by_library(vision: Vision, seen: list[Seen], sampling: Sampling, limit: int) -> list[list[int]]:
    lengths = []

    def note_length(tokens: Tensor, scores: Tensor) -> Tensor:
        """Each family starts its output in its own way."""
        lengths.append(tokens.shape[1])
        return scores

    options: dict[str, Any] = {"max_new_tokens": limit, "num_beams": sampling.beams}
    options["do_sample"] = sampling.temperature > 0
    if sampling.temperature:
        options |= {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": 0}
    with vision.inputs(seen) as inputs:
        tokens = vision.network.generate(**inputs, **options, logits_processor=[note_length])
    return list(tokens[:, lengths[0] :].tolist())


def plain_end(vision: Vision, seen: Seen) -> int | None:
    """The end token of a model for which `generate` only feeds each chosen token back, and otherwise None."""
    network = vision.network
    asked = {key: own for key, own in network.generation_config.to_diff_dict().items() if own is not False}
    end = asked.pop("eos_token_id", None)
    steps = ("generate", "prepare_inputs_for_generation", "_prepare_position_ids_for_generation")
    is_plain = (
        vision.reads_only_tokens(seen)
        and asked.keys() <= OVERRIDDEN | INERT
        and all(getattr(type(network), step) is getattr(GenerationMixin, step) for step in steps)
    )
    return end if is_plain and isinstance(end, int) else None


class AnswerStream:
    """A `Stream` with `counts[i]` answers for picture i, which share one pass over its prompt."""

    def __init__(self, vision: Vision, seen: list[Seen], counts: list[int]) -> None:
        self.network = vision.network
        with vision.inputs(seen) as inputs:
            asked = self.network(**inputs, use_cache=True, logits_to_keep=1)
        rows = torch.arange(len(seen)).repeat_interleave(torch.tensor(counts)).to(asked.logits.device)
        self.cache, self.logits = asked.cache, asked.logits[rows, -1].float()
        if len(rows) > len(seen):
            self.cache.reorder_cache(rows)

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        if rows is not None:
            self.cache.reorder_cache(rows)
        self.logits = self.network(input_ids=tokens[:, None], cache=self.cache, use_cache=True).logits[:, -1].float()


@torch.no_grad()
def generate(vision: Vision, seen: list[Seen], counts: list[int], sampling: Sampling, limit: int) -> list[list[int]]:
    """`counts[i]` in a row for picture i. `generate` reads a prompt again for each beam, and keeps finished rows."""
    if (end := plain_end(vision, seen[0])) is not None:
        return decode(AnswerStream(vision, seen, counts), sampling, end, limit)
    repeated = [own for own, count in zip(seen, counts, strict=True) for _ in range(count)]
    return by_library(vision, repeated, sampling, limit)
