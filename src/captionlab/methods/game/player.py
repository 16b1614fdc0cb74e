"""One participant's private side of the game. Only captions pass in and out."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captionlab import runtime
from captionlab.captioners.protocol import caption_all
from captionlab.config import Sampling
from captionlab.data.album import Pictures
from captionlab.errors import CaptionlabError
lazy from captionlab.captioners.clipcap.agent import Agent

Encode = Callable[[Sequence[str]], np.ndarray]
Images = np.ndarray | slice  # Places in the pool.
EVERY = slice(None)


@dataclass
class Participant:
    """A captioner, with its CLIP's text tower, its view of the pool [N, D], and pairs from its own training.

    An agent whose image decoder learns also has the `pixels` of the pool and of the memory, each [N, side, side, 3].
    A captioner that reads pictures has the `pictures` of both, and uses the vectors only to judge.
    """

    captioner: Any
    encode: Encode
    pool: np.ndarray
    memory: tuple[np.ndarray, list[str]]
    pixels: tuple[np.ndarray, np.ndarray] | None = None
    pictures: tuple[Pictures, Pictures] | None = None

    def __post_init__(self) -> None:
        features, captions = self.memory
        if self.pool.ndim != 2 or features.shape != (len(captions), self.pool.shape[1]):
            raise CaptionlabError(
                f"A pool of shape {self.pool.shape} does not go with a memory of shape {features.shape} and "
                f"{len(captions)} captions. Give one vector a row, all of one width, and one caption a memory row."
            )
        if min(len(self.pool), len(captions)) < 2:
            raise CaptionlabError("A participant needs at least two pool images and two remembered pairs.")
        if not (np.isfinite(self.pool).all() and np.isfinite(features).all()):
            raise CaptionlabError("A participant's pool or memory holds a vector that is not finite.")


class Player:
    """`held` is the caption that the player now holds for each image of the pool. A place counts through the pool's
    images and then the memory's.
    """

    def __init__(self, name: str, participant: Participant, sampling: Sampling) -> None:
        self.name, self.captioner, self.encode = name, participant.captioner, participant.encode
        self.sampling = sampling
        self.pool = torch.tensor(participant.pool, dtype=torch.float32)
        self.memory = torch.tensor(participant.memory[0], dtype=torch.float32)
        self.memory_captions = participant.memory[1]
        self.pixels = participant.pixels
        self.pictures = participant.pictures and participant.pictures[0] + participant.pictures[1]
        distinct = torch.from_numpy(np.unique(self.memory, axis=0, return_index=True)[1])
        distinct = distinct[torch.randperm(len(distinct))]
        self.own_images, self.own_places = self.memory[distinct], len(self.pool) + distinct
        self.memory_order = torch.randperm(len(self.memory))
        self.held: list[str] = []
        self.encoded: dict[str, np.ndarray] = {}

    def images(self, places: Tensor) -> Any:
        """As the captioner reads them."""
        return self.pictures[places.numpy()] if self.pictures else torch.cat([self.pool, self.memory])[places].numpy()

    def speak(self, places: Tensor, sampling: Sampling | None = None) -> list[str]:
        return [samples[0] for samples in caption_all(self.captioner, self.images(places), sampling or self.sampling)]

    def text_vectors(self, captions: Sequence[str]) -> Tensor:
        """[N, D], from the player's own text tower."""
        if new := sorted(set(captions) - self.encoded.keys()):
            self.encoded.update(zip(new, self.encode(new), strict=True))
        return torch.from_numpy(np.stack([self.encoded[caption] for caption in captions])).float()

    def forget_passing_captions(self) -> None:
        """Keep the vectors of held and remembered captions only, so that they fit in a checkpoint."""
        kept = {*self.held, *self.memory_captions}
        self.encoded = {caption: np.array(vector) for caption, vector in self.encoded.items() if caption in kept}

    @cached_property
    def agent_state(self) -> AgentState:
        """What the paper's parts work on."""
        agent = getattr(self.captioner, "agent", self.captioner)
        if not isinstance(agent, Agent):
            raise CaptionlabError(f"The paper's game and its probvlm judge need captionlab's own agents: {self.name}.")
        return AgentState(self, agent)


class AgentState:
    """A player's agent, with the latents z that it now perceives in the pool."""

    def __init__(self, player: Player, agent: Agent) -> None:
        self.player, self.agent = player, agent
        self.perceive()

    def keep_pretrained(self) -> None:
        frozen = {id(weight): weight for weight in self.agent.parameters() if not weight.requires_grad}  # Are shared.
        self.pretrained = copy.deepcopy(self.agent, frozen).eval().requires_grad_(False)

    def perceive(self, sample: bool = False) -> None:
        self.z = self.agent.perceive(self.player.pool.numpy(), sample)

    @property
    def cues(self) -> Tensor:
        """What the decoder is given for each image of the pool: its latent, or the place of its picture."""
        return torch.arange(len(self.z)) if self.player.pictures else self.z

    def propose(self, images: Images = EVERY, pretrained: bool = False) -> list[str]:
        agent = self.pretrained if pretrained else self.agent
        return agent.decoder.generate(self.cues[images], self.player.sampling)

    @torch.no_grad()
    def log_likelihood(self, captions: Sequence[str], images: Images = EVERY, pretrained: bool = False) -> Tensor:
        """log p(z | c, φ) of one caption an image."""
        agent = self.pretrained if pretrained else self.agent
        texts = self.player.text_vectors(captions).to(runtime.device())
        return agent.adapters.text(texts).log_prob(self.z[images]).cpu()
