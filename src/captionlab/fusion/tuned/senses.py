"""What a listener works out from CLIP vectors alone: how well a caption fits, what it knows, and what it imagines."""

import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab.encoders.standardise import Standardise

PENALTY = 0.1  # Strong, so that the classifier separates domains and does not memorise images.
RIDGE = 0.5  # Of the mean variance of a caption vector's dimensions.


def centred_cosine(images: Tensor, texts: Tensor, image_centre: Tensor, text_centre: Tensor) -> Tensor:
    """[N, D] each to [N]. Over a temperature, it is a von Mises-Fisher log p(z | c), up to a constant."""
    return F.cosine_similarity(images - image_centre, texts - text_centre)


def two_means_threshold(values: Tensor) -> Tensor:
    """The midpoint between the means of the best split of [N] values in two (Otsu 1979)."""
    ordered = values.double().sort().values
    below, sums = torch.arange(1, len(values)), ordered.cumsum(0)[:-1]
    low, high = sums / below, (ordered.sum() - sums) / below.flip(0)
    return ((low + high) / 2)[(below * below.flip(0) * (high - low).square()).argmax()]


@torch.enable_grad()
def familiarity(own: Tensor, pool: Tensor) -> Tensor:
    """Log-odds [N] that each pool image is of the kind that the agent was trained on, its `own` [M, D].

    Logistic regression tells the agent's own images from the whole pool, so no image needs a label.
    The pool's scores then fall in two clusters, and zero is put between them.
    """
    standardise = Standardise(own.shape[1])
    standardise.fit(own)
    own, pool = standardise(own), standardise(pool)
    weight, bias = torch.zeros(own.shape[1], requires_grad=True), torch.zeros((), requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        errors = F.softplus(-(own @ weight + bias)).mean() + F.softplus(pool @ weight + bias).mean()
        (total := errors + PENALTY * weight.square().sum()).backward()
        return total

    optimizer.step(loss)
    scores = pool @ weight.detach()
    return scores - two_means_threshold(scores)


def imagine(stories: Tensor, texts: Tensor, images: Tensor) -> Tensor:
    """Image vectors [S, D] for captions that came without a picture, from heard `texts` of `images` [H, D].

    The map is the mean of two. Ridge regression fits the heard pairs, but loses what they never mention;
    moving and scaling the caption's own vector keeps everything, and fits less well.
    """
    centre, image_centre, identity = texts.mean(0), images.mean(0), torch.eye(texts.shape[1])
    texts, images = texts - centre, images - image_centre
    variance = texts.square().mean().clamp_min(1e-12)
    fitted = torch.linalg.solve(texts.T @ texts + RIDGE * len(texts) * variance * identity, texts.T @ images)
    scaled = (images.square().mean() / variance).sqrt() * identity
    return image_centre + (stories - centre) @ (fitted + scaled) / 2
