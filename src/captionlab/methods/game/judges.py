"""Judges: how likely a listener finds what it sees, given a caption. Eq. 6 compares two such values."""

from collections.abc import Sequence
from typing import Any, ClassVar

lazy import torch
lazy import torch.nn.functional as F
lazy from torch import Tensor

from captionlab.registry import Registered, Registry, register
lazy from captionlab.methods.game.player import Player

CENTRE_SAMPLE = 256  # Remembered captions, enough to find their mean vector.


class Judge(Registered):
    """One listener's. Its `player` has `pool`, the images' vectors [N, D], and `text_vectors(captions)`."""

    registry: ClassVar[Registry[Judge]] = Registry("judge", "methods")

    def __init__(self, player: Player) -> None:
        self.player = player

    def log_likelihood(self, captions: Sequence[str]) -> Any:
        """log p(z | c), up to a constant, of one caption for each image of the pool: N numbers."""
        raise NotImplementedError


JUDGES = Judge.registry


@register("probvlm")
class ProbVLMJudge(Judge):
    """The paper's: the density of the listener's latent under its text adapter φ."""

    def log_likelihood(self, captions: Sequence[str]) -> Tensor:
        return self.player.agent_state.log_likelihood(captions)


@register("clip")
class ClipJudge(Judge):
    """The cosine of the centred CLIP vectors. Over a temperature, it is a von Mises-Fisher log-likelihood."""

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        sample = [player.memory_captions[i] for i in player.memory_order[:CENTRE_SAMPLE]]
        self.text_centre = torch.tensor(player.encode(sample), dtype=torch.float32).mean(0)
        self.images = player.pool - player.pool.mean(0)

    def log_likelihood(self, captions: Sequence[str]) -> Tensor:
        return F.cosine_similarity(self.images, self.player.text_vectors(captions) - self.text_centre)


@register("none")
class NoJudge(Judge):
    """Every proposal is accepted."""

    def log_likelihood(self, captions: Sequence[str]) -> Tensor:
        return torch.zeros(len(captions))
