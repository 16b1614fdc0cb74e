"""A picture as a model's inputs, and a caption as its answer, by its own processor and chat template."""

from functools import cached_property
from typing import Any

from PIL.Image import Image
from torch import Tensor

from captionlab.captioners.pretrained.settings import PROMPT, Usage

MARK = "CAPTIONGOESHERE"


class Prompter:
    def __init__(self, processor: Any, usage: Usage, generation: Any) -> None:
        """`generation` is the model's generation config."""
        self.processor, self.tokenizer, self.max_tokens = processor, processor.tokenizer, usage.max_tokens
        self.chats = bool(processor.chat_template)
        self.prompt = PROMPT if self.chats and usage.prompt is None else usage.prompt
        ends = generation.eos_token_id
        self.ends: list[int] = ends if isinstance(ends, list) else [] if ends is None else [ends]

    def _question(self, **image: Image) -> list[dict[str, Any]]:
        return [{"role": "user", "content": [{"type": "image", **image}, {"type": "text", "text": self.prompt}]}]

    def inputs(self, picture: Image) -> dict[str, Tensor]:
        """A batch of one."""
        if self.chats:
            options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
            return dict(self.processor.apply_chat_template(self._question(image=picture), **options))
        text = {} if self.prompt is None else {"text": self.prompt}
        return dict(self.processor(images=picture, return_tensors="pt", **text))

    def _ids(self, text: str) -> list[int]:
        """Text that spells a special token stays text."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    @cached_property
    def _frame(self) -> tuple[str, str, int]:
        """The end of the question, what stands between it and the caption, and the token that ends the caption."""
        if not self.chats:
            last = self.tokenizer.encode("a")[-1:]  # BLIP ends on its tokenizer's [SEP], whatever its config says.
            ends = [token for token in last if token in self.tokenizer.all_special_ids] + self.ends
            lead = " " if self.prompt and not self.prompt[-1].isspace() and self.tokenizer.eos_token else ""
            return "", lead, [*ends, self.tokenizer.eos_token_id][0]
        answer = {"role": "assistant", "content": [{"type": "text", "text": MARK}]}
        asked = self.processor.apply_chat_template(self._question(), add_generation_prompt=True)
        before, _, after = self.processor.apply_chat_template([*self._question(), answer]).partition(MARK)
        ends = [token for token in self.tokenizer.encode(after, add_special_tokens=False) if token in self.ends]
        lead = before.removeprefix(asked) if before.startswith(asked) else ""
        return asked[-8:], lead, [*ends, *self.ends, self.tokenizer.eos_token_id][0]

    def answer(self, caption: str) -> list[int]:
        """The tokens that follow the question. A caption that is cut gets no end token."""
        question, lead, end = self._frame
        # A tokenizer may spell a word at the start of a text differently, so it is given some of the question.
        start, whole = self._ids(question), self._ids(question + lead + caption)
        own = whole[len(start) :] if whole[: len(start)] == start else self._ids(lead + caption)
        return [*own, end][: self.max_tokens]

    def captions(self, answers: list[list[int]]) -> list[str]:
        return [" ".join(text.split()) for text in self.tokenizer.batch_decode(answers, skip_special_tokens=True)]
