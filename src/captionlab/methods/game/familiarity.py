"""Which of the pool's images are of the kind that a listener knows, from CLIP vectors alone."""

import torch
import torch.nn.functional as F
from torch import Tensor

from captionlab.encoders.standardise import Standardise

PENALTY = 0.1  # Strong, so that the classifier separates domains and does not memorise images.


def two_means_threshold(values: Tensor) -> Tensor:
    """The midpoint between the means of the best split of [N] values in two (Otsu 1979)."""
    ordered = values.double().sort().values
    below, sums = torch.arange(1, len(values)), ordered.cumsum(0)[:-1]
    low, high = sums / below, (ordered.sum() - sums) / below.flip(0)
    between_groups = below * below.flip(0) * (high - low).square()
    return ((low + high) / 2)[between_groups.argmax()]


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
