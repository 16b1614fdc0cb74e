"""The peers for a vision-language model: transformers' `generate` and TRL's `SFTTrainer`."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import peft
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor
lazy from datasets import Dataset
lazy from datasets import Image as PictureFile
lazy from trl import SFTConfig, SFTTrainer

from benchmarks.measure import our_kernels
from captionlab import runtime
from captionlab.captioners.pretrained.model import PICTURES
from captionlab.captioners.pretrained.settings import PROMPT
from captionlab.config import Training
from captionlab.kernels import has_bfloat16

QUESTION = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]


class StockModel:
    """With the adapter in the folder `lora`, if there is one. It sees a picture without tiles, as ours does."""

    def __init__(self, name: str, lora: Path | None = None) -> None:
        self.processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
        self.prompt = self.processor.apply_chat_template(QUESTION, add_generation_prompt=True)
        dtype = torch.bfloat16 if torch.cuda.is_available() and has_bfloat16() else torch.float32
        self.network = AutoModelForImageTextToText.from_pretrained(name, dtype=dtype).to(runtime.device())
        if lora:
            self.network = peft.PeftModel.from_pretrained(self.network, lora, is_trainable=True)

    @torch.no_grad()
    def caption(self, files: Sequence[Path]) -> list[str]:
        said = []
        with our_kernels(self.network.eval()):
            for part in batched(files, PICTURES, strict=False):
                pictures = [[Image.open(file).convert("RGB")] for file in part]
                inputs = self.processor(text=[self.prompt] * len(part), images=pictures, return_tensors="pt")
                tokens = self.network.generate(**inputs.to(runtime.device()), max_new_tokens=40, do_sample=False)
                said += self.processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        return [" ".join(text.split()) for text in said]

    def train(self, files: Sequence[Path], captions: Sequence[str], settings: Training) -> None:
        """On the loss of the captions alone, without checkpointing. A batch counts captions.

        The answers are given as text. As chat messages they would end in a newline, whose loss slows the learning.
        """
        answers = [f" {text}<end_of_utterance>" for text in captions]
        columns = {"image": list(map(str, files)), "prompt": [self.prompt] * len(files), "completion": answers}
        examples = Dataset.from_dict(columns).cast_column("image", PictureFile())
        with TemporaryDirectory() as scratch, our_kernels(self.network):
            options = SFTConfig(
                scratch,
                num_train_epochs=settings.epochs,
                per_device_train_batch_size=settings.batch_size,
                learning_rate=settings.lr,
                lr_scheduler_type=settings.schedule,
                weight_decay=settings.weight_decay,
                max_length=None,
                bf16=has_bfloat16(),
                use_cpu=not torch.cuda.is_available(),
                activation_checkpointing=False,
                save_strategy="no",
                disable_tqdm=True,
            )
            SFTTrainer(self.network, options, train_dataset=examples, processing_class=self.processor).train()
