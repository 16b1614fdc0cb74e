"""A model's logits for given answers (teacher forcing), as `generate` would compute them one at a time."""

from typing import Any

import torch
from torch import Tensor

from captionlab.captioners.pretrained.vision import Seen, Vision
from captionlab.errors import CaptionlabError

PROBED = 3  # Tokens.
TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 5e-2}  # Of the logits' spread.


class Forcing:
    """Both ways are tried on a `probe` picture, and the first that agrees with `generate` is kept."""

    def __init__(self, vision: Vision, probe: Seen) -> None:
        self.vision, self.network = vision, vision.network
        options = {"max_new_tokens": PROBED, "min_new_tokens": PROBED, "do_sample": False, "num_beams": 1}
        with vision.inputs([probe]) as inputs:
            said = self.network.generate(**inputs, **options, output_logits=True, return_dict_in_generate=True)
        start, answer = said.sequences[:, :-PROBED], said.sequences[:, -PROBED:]
        self.key = "decoder_input_ids" if self.network.config.is_encoder_decoder else "input_ids"
        asked = probe.inputs.get(self.key)
        self.start = None if asked is not None and torch.equal(asked, start.cpu()) else start  # If generate adds it.
        self.start_length: int = start.shape[1]
        expected = torch.stack(said.logits, 1).float()
        for way in (self._after_one_prompt, self._whole) if vision.takes_features else (self._whole,):
            self.logits = way
            if not (fault := self._fault(probe, answer, expected)):
                return
        raise CaptionlabError(f"{self.network.name_or_path} can caption, but cannot be trained here: {fault:.300}")

    @torch.enable_grad()
    def _fault(self, probe: Seen, answer: Tensor, expected: Tensor) -> str:
        weight = self.network.get_input_embeddings().weight
        learns = weight.requires_grad
        try:
            weight.requires_grad_()
            found = self.logits([probe], answer.expand(2, -1)).float()
            torch.autograd.grad(found.sum(), weight)  # A cache that is written in place breaks this.
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        finally:
            weight.requires_grad_(learns)
        agrees = (found - expected).std() <= TOLERANCE[self.network.dtype] * expected.std()
        return "" if agrees else "its logits for a whole caption are not those that it generates by."

    def _after_one_prompt(self, seen: list[Seen], answers: Tensor) -> Tensor:
        """A picture's answers share one pass over its prompt, which is most of the work."""
        rows = torch.arange(len(seen), device=answers.device).repeat_interleave(len(answers) // len(seen))
        with self.vision.inputs(seen) as inputs:
            asked = self.network(**inputs, use_cache=True, logits_to_keep=1)
        if answers.shape[1] == 1:
            return asked.logits[rows, -1:]
        asked.cache.reorder_cache(rows)
        later = self.network(input_ids=answers[:, :-1], cache=asked.cache, use_cache=True)
        return torch.cat([asked.logits[rows, -1:], later.logits], 1)

    def _whole(self, seen: list[Seen], answers: Tensor) -> Tensor:
        """`answers` [pictures × k, L] has k in a row for each picture. The logits are [pictures × k, L, V]."""
        count, length = answers.shape
        with self.vision.inputs([own for own in seen for _ in range(count // len(seen))]) as inputs:
            inputs.pop("attention_mask", None)  # Padding only follows an answer, which a causal model never sees.
            start = inputs[self.key] if self.start is None else self.start.expand(count, -1)
            given: dict[str, Any] = {self.key: torch.cat([start, answers[:, :-1]], 1)}
            for key in inputs if self.key == "input_ids" else ():
                if key.endswith(("token_type_ids", "cross_attention_mask")):  # One for each token.
                    given[key] = torch.cat([inputs[key], *[inputs[key][:, -1:]] * (length - 1)], 1)
            return self.network(**inputs | given, use_cache=False, logits_to_keep=length).logits[:, -length:]
