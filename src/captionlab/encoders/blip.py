"""BLIP's frozen image tower, with the projection that was trained for retrieval."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL.Image import Image
from transformers import AutoImageProcessor, BlipForImageTextRetrieval

from captionlab import runtime
from captionlab.encoders.patches import with_patches
from captionlab.errors import CaptionlabError
from captionlab.kernels import FastLinear


class Blip:
    def __init__(self, name: str) -> None:
        model, loading = BlipForImageTextRetrieval.from_pretrained(name, output_loading_info=True)
        if any(key.startswith("vision_") for key in loading["missing_keys"]):
            raise CaptionlabError(f"{name} lacks BLIP's image projection. Use a retrieval (itm) checkpoint.")
        self.tower = model.vision_model.to(runtime.device()).eval()
        self.projection = model.vision_proj.to(runtime.device())
        self.preprocess = AutoImageProcessor.from_pretrained(name)
        self.width: int = self.projection.out_features

    @torch.no_grad()
    @FastLinear()
    def images(self, pictures: Sequence[Image], grid: int = 0) -> np.ndarray:
        pixels = self.preprocess(list(pictures), return_tensors="pt").pixel_values.to(runtime.device())
        tokens = self.projection(self.tower(pixels).last_hidden_state)
        return with_patches(tokens[:, 0], tokens[:, 1:], grid) if grid else np.asarray(F.normalize(tokens[:, 0]).cpu())
