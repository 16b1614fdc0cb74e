"""Frozen SigLIP towers: an image-text scorer that no agent judges with."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL.Image import Image
from transformers import AutoModel, AutoProcessor

from captionlab import runtime
from captionlab.kernels import FastLinear
from captionlab.progress import batches


class Siglip:
    def __init__(self, name: str) -> None:
        self.model = AutoModel.from_pretrained(name).to(runtime.device()).eval()
        self.processor = AutoProcessor.from_pretrained(name)

    @torch.no_grad()
    @FastLinear()
    def images(self, pictures: Sequence[Image]) -> np.ndarray:
        pixels = self.processor(images=list(pictures), return_tensors="pt").pixel_values.to(runtime.device())
        return np.asarray(F.normalize(self.model.vision_model(pixels).pooler_output).cpu())

    @torch.no_grad()
    @FastLinear()
    def texts(self, captions: Sequence[str]) -> np.ndarray:
        # SigLIP attends to its padding and reads the last position, so the full length is part of the model.
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.processor.tokenizer(
            list(captions), padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        ).input_ids.to(runtime.device())
        parts = batches(len(tokens), 16, "encoding captions")
        return np.concatenate([F.normalize(self.model.text_model(tokens[p]).pooler_output).cpu() for p in parts])
