"""A model's logits for given answers (teacher forcing), as `generate` would compute them one at a time."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from captionlab.captioners.pretrained.vision import Seen, Vision
from captionlab.errors import CaptionlabError

PROBED = 3  # Tokens.
TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 5e-2}  # Of the logits' spread.


class Forcing:
    """Each way is tried on a `probe` picture, and the first that agrees with `generate` is kept.

    `logits` takes `answers` [pictures × k, L], with k in a row for each picture, and which of their tokens are `real`.
    It gives the logits [N, V] of those N.
    """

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
        ways = [self._after_one_prompt, self._whole] if vision.takes_features else [self._whole]
        for way in [self._packed, *ways] if vision.reads_only_tokens(probe) else ways:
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
            twice = answer.expand(2, -1)
            found = self.logits([probe], twice, torch.ones_like(twice, dtype=torch.bool)).float().view(2, PROBED, -1)
            torch.autograd.grad(found.sum(), weight)  # A cache that is written in place breaks this.
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        finally:
            weight.requires_grad_(learns)
        agrees = (found - expected).std() <= TOLERANCE[self.network.dtype] * expected.std()
        return "" if agrees else "its logits for a whole caption are not those that it generates by."

    def _packed(self, seen: list[Seen], answers: Tensor, real: Tensor) -> Tensor:
        """A picture's answers follow one prompt in one row, unpadded. Each sees only the prompt and itself."""
        with self.vision.inputs(seen) as inputs:
            prompt, last = inputs["input_ids"][:, :-1], inputs["input_ids"][:1, -1:]
            fed = torch.cat([last.expand(len(answers), 1), answers[:, :-1]], 1)
            numbers, places = real.nonzero().T
            counts = real.view(len(seen), -1).sum(1).tolist()
            tokens, owners, steps = (
                pad_sequence(own.split(counts), batch_first=True, padding_value=padding)
                for own, padding in ((fed[real], last.item()), (numbers + 1, 0), (places, 0))
            )
            length = prompt.shape[1]
            owners = F.pad(owners, (length, 0))
            visible = ((owners[:, None] == 0) | (owners[:, None] == owners[:, :, None])).tril()[:, None]
            before = torch.arange(length, device=steps.device).expand(len(seen), -1)
            packed = {
                "input_ids": torch.cat([prompt, tokens], 1),
                "position_ids": torch.cat([before, length + steps], 1),
                "attention_mask": torch.where(visible, 0.0, -torch.inf).to(self.network.dtype),
            }
            return self.network(**inputs | packed, use_cache=False, logits_to_keep=owners > 0).logits

    def _after_one_prompt(self, seen: list[Seen], answers: Tensor, real: Tensor) -> Tensor:
        """A picture's answers share one pass over its prompt, which is most of the work."""
        rows = torch.arange(len(seen), device=answers.device).repeat_interleave(len(answers) // len(seen))
        with self.vision.inputs(seen) as inputs:
            asked = self.network(**inputs, use_cache=True, logits_to_keep=1)
        if answers.shape[1] == 1:
            return asked.logits[rows, -1]
        asked.cache.reorder_cache(rows)
        later = self.network(input_ids=answers[:, :-1], cache=asked.cache, use_cache=True)
        return torch.cat([asked.logits[rows, -1:], later.logits], 1)[real]

    def _whole(self, seen: list[Seen], answers: Tensor, real: Tensor) -> Tensor:
        count, length = answers.shape
        with self.vision.inputs([own for own in seen for _ in range(count // len(seen))]) as inputs:
            inputs.pop("attention_mask", None)  # Padding only follows an answer, which a causal model never sees.
            start = inputs[self.key] if self.start is None else self.start.expand(count, -1)
            given: dict[str, Any] = {self.key: torch.cat([start, answers[:, :-1]], 1)}
            for key in inputs if self.key == "input_ids" else ():
                if key.endswith(("token_type_ids", "cross_attention_mask")):  # One for each token.
                    given[key] = torch.cat([inputs[key], *[inputs[key][:, -1:]] * (length - 1)], 1)
            return self.network(**inputs | given, use_cache=False, logits_to_keep=length).logits[:, -length:][real]
