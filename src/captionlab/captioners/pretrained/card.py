"""A saved model's card, with the code that uses it in plain transformers."""

from pathlib import Path

from captionlab.captioners.pretrained.checkpoint import Repository
from captionlab.captioners.pretrained.prompts import Prompter

CHAT = """content = [{{"type": "image", "image": picture}}, {{"type": "text", "text": {prompt!r}}}]
options = {{"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}}
inputs = processor.apply_chat_template([{{"role": "user", "content": content}}], **options)"""
PLAIN = """inputs = processor(images=picture, {text}return_tensors="pt")"""
CARD = """---
library_name: {library}
pipeline_tag: image-text-to-text
{base}tags: [image-captioning, captionlab]
---

# An image captioner

{form} It was made with captionlab.

{notes}

The licences of the base model and of the training data apply. It may repeat its training captions, and may name
things that a picture does not show.

## Use

```python
import sys

from PIL import Image, ImageOps
from transformers import AutoModelForImageTextToText, AutoProcessor

folder, picture = sys.argv[1], ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
processor = AutoProcessor.from_pretrained(folder)
model = AutoModelForImageTextToText.from_pretrained(folder, dtype="float32")
{inputs}
tokens = model.generate(**inputs, max_new_tokens={max_tokens}, do_sample=False, num_beams=1)
print(processor.decode(tokens[0, {start}:], skip_special_tokens=True).strip())
```
"""


def model_card(base: Repository, merged: bool, prompter: Prompter, start: int, notes: list[str]) -> str:
    """`start` counts the tokens before a caption. A local base is named without its path: the card may be published."""
    name = Path(base.name).name if base.is_local else base.name
    text = "" if prompter.prompt is None else f"text={prompter.prompt!r}, "
    return CARD.format(
        library="transformers" if merged else "peft",
        base="" if base.is_local else f"base_model: {name}\n",
        form=f"`{name}` with LoRA merged in." if merged else f"A LoRA adapter for `{name}`. Loading it needs peft.",
        notes="\n".join(f"- {note}" for note in notes),
        inputs=CHAT.format(prompt=prompter.prompt) if prompter.chats else PLAIN.format(text=text),
        max_tokens=prompter.max_tokens,
        start='inputs["input_ids"].shape[1] ' if prompter.chats else start,
    )
