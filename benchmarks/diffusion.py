"""Captions steered by a classifier, with the network and the sampling of `small`'s `classifier`."""

import math
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from benchmarks.fusion import random_vectors
from benchmarks.measure import MADE, Work
from captionlab import config, runtime
from captionlab.captioners.diffusion.denoiser import Layer
from captionlab.captioners.diffusion.published import DiffusionLM
from captionlab.captioners.diffusion.sampling import ROWS, caption
from captionlab.captioners.diffusion.settings import Denoising
from captionlab.captioners.diffusion.training import load_system, train_system
from captionlab.data.manifest import Pairs
from captionlab.encoders.store import Features
from captionlab.files import atomic, read_json
from captionlab.kernels import has_bfloat16
from captionlab.pipeline.settings import load_study

MODEL, IMAGES, CHECKED = MADE / "classifier", 128, 16
_, NETWORK, SAMPLING = load_study([Path("workflow/presets/small.yaml")]).diffusion.system("classifier")


def prepare(data: Path) -> None:
    """Brief training, on random image vectors: neither side's work depends on the weights."""
    if not MODEL.exists():
        images = read_json(data / "coco/dataset_coco.json")["images"]
        captions = pa.array([sentence["raw"] for image in images for sentence in image["sentences"]])
        train, vectors = Pairs(np.arange(len(captions)), captions), MADE / "vectors.npy"
        MADE.mkdir(parents=True, exist_ok=True)
        np.save(vectors, random_vectors(len(captions)))
        settings, encoder = NETWORK.changed(max_steps=60, checks=None), config.Encoder(pretrained="openai")
        model, _ = train_system("classifier", settings, encoder, Features([vectors]), train, train.sample(8, 0), seed=0)
        with atomic(MODEL) as folder:
            model.save(folder)


def _stock(layer: Layer) -> nn.Module:
    """torch's own layer, with these weights."""
    attention, width = layer.attention, layer.attention.out.in_features
    stock = nn.TransformerEncoderLayer(width, attention.heads, 4 * width, 0.0, "gelu", batch_first=True)
    for part in ("weight", "bias"):
        joined = torch.cat([getattr(attention.query, part), getattr(attention.key_value, part)])
        setattr(stock.self_attn, f"in_proj_{part}", nn.Parameter(joined))
    stock.self_attn.out_proj, stock.linear1, stock.linear2 = attention.out, layer.mlp[0], layer.mlp[2]
    stock.norm1, stock.norm2 = layer.norms
    return stock


class Plain:
    """The paper's sampling, transcribed onto torch's transformer and its Adagrad."""

    def __init__(self, model: DiffusionLM) -> None:
        self.model = model.requires_grad_(False)
        self.layers = nn.Sequential(*map(_stock, model.network.layers)).eval().requires_grad_(False)

    def denoise(self, xt: Tensor, t: int) -> Tensor:
        model, width = self.model, self.model.settings.width
        angles = t * torch.exp(-math.log(10_000) * torch.arange(0, width, 2, device=xt.device) / width)
        time = model.time(torch.stack([angles.sin(), angles.cos()], 1).flatten())
        hidden = model.network.before(model.project_in(xt) + time + model.network.position)
        return model.project_out(self.layers(hidden)).float()

    def draw(self, features: Tensor, settings: Denoising) -> Tensor:
        model, table = self.model, self.model.embedding.weight
        image = model.standardise(features)
        mean, variance = image.new_zeros(len(image), model.settings.length, table.shape[1]), image.new_ones(())
        for now, earlier in model.process.schedule(settings.steps):
            xt = (mean + variance.sqrt() * torch.randn_like(mean)).requires_grad_()
            optimizer = torch.optim.Adagrad([xt], settings.step_size)
            for _ in range(settings.updates):
                optimizer.zero_grad()
                error = (model.classifier(self.denoise(xt, now).mean(1)) - image).square().sum()
                (error + settings.fluency * (xt - mean).square().sum() / (2 * variance)).backward()
                optimizer.step()
            with torch.no_grad():
                words = torch.cdist(self.denoise(xt, now), table[None]).argmin(2)
                mean, variance = model.process.posterior(table[words], xt, now, earlier)
        return words

    def caption(self, features: np.ndarray, settings: Denoising) -> list[str]:
        device = runtime.device()
        with torch.autocast(device.type, torch.bfloat16, has_bfloat16()):
            parts = [self.draw(part.to(device), settings) for part in torch.tensor(features).split(ROWS[device.type])]
        return self.model.vocabulary.decode(torch.cat(parts).cpu())


def diffusion_sample(data: Path, ours: bool) -> Work:
    """The two sides are compared on an untimed repeat in float32, from the same noise."""
    model, features, settings = load_system(MODEL), random_vectors(IMAGES, 1), SAMPLING.changed(samples=1)
    plain = None if ours else Plain(model)

    def check(_: object) -> list[list[int]]:
        torch.manual_seed(0)
        few = torch.from_numpy(features[:CHECKED]).to(runtime.device())
        return (plain.draw(few, settings) if plain else torch.no_grad()(model.draw)(few, settings)[-1]).tolist()

    return Work(lambda: plain.caption(features, settings) if plain else caption(model, features, settings), check)
