"""Captions from noise, steered by the classifier's gradient where there is one (sections 3.3 and 3.4)."""

import numpy as np
import torch
from torch import Tensor

from captionlab import runtime
from captionlab.config import Denoising
from captionlab.diffusion.model import DiffusionCaptioner
from captionlab.progress import batches


def guide(
    model: DiffusionCaptioner, xt: Tensor, t: Tensor, image: Tensor, mean: Tensor, variance: Tensor, settings: Denoising
) -> Tensor:
    """Eq. 3: move x_t by Adagrad towards the image, while staying likely under the N(mean, variance) it came from."""
    squares = torch.zeros_like(xt)
    for _ in range(settings.updates):
        with torch.enable_grad():
            xt = xt.detach().requires_grad_()
            error = model.width * model.classifier_error(model.denoiser(xt, t, image), image).sum()
            (gradient,) = torch.autograd.grad(
                error + settings.fluency * (xt - mean).square().sum() / (2 * variance), xt
            )
        squares += gradient.square()
        xt = xt - settings.step_size * gradient / (squares.sqrt() + 1e-10)
    return xt


@torch.no_grad()
def denoise(model: DiffusionCaptioner, features: Tensor, settings: Denoising) -> Tensor:
    """Image features [B, D] to tokens [B, L]."""
    image = model.standardise(features)
    mean = image.new_zeros(len(image), model.settings.length, model.settings.embedding)
    variance = image.new_ones(())
    for now, earlier in model.process.schedule(settings.steps):
        xt = mean + variance.sqrt() * torch.randn_like(mean)
        t = torch.full((len(image),), now, device=image.device)
        if model.classifier is not None:
            xt = guide(model, xt, t, image, mean, variance, settings)
        x0 = model.denoiser(xt, t, image)
        if settings.clamp:
            x0 = model.embedding(model.rounding_logits(x0).argmax(2))
        mean, variance = model.process.posterior(x0, xt, now, earlier)
    return model.rounding_logits(mean).argmax(2)


def caption(model: DiffusionCaptioner, features: np.ndarray, settings: Denoising) -> list[str]:
    """One sample for each row of `features` [N, D]."""
    model.eval().requires_grad_(False)
    vectors = torch.from_numpy(features).to(runtime.device())
    tokens = [denoise(model, vectors[part], settings) for part in batches(len(vectors), 64, "sampling")]
    return model.vocabulary.decode(torch.cat(tokens))
