"""The paper's future work: a listener draws an image from its partner's caption alone, and the controls for that."""

from dataclasses import dataclass

import numpy as np

from captionlab.captioners.clipcap.agent import Agent


@dataclass
class Listening:
    """A listener at one time, and its text tower's vectors [N, D] of what its partner then says of each image."""

    agent: Agent
    heard: np.ndarray


def others(count: int, seed: int) -> np.ndarray:
    """For each of `count` images another one, at random. Each is chosen once."""
    order = np.random.default_rng(seed).permutation(count)
    return np.roll(order, 1)[np.argsort(order)]


def recall(
    before: Listening, after: Listening, features: np.ndarray, pictures: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each way's drawings of the `pictures`, as bytes [N, side, side, 3]. Only two controls see them or the `features`.

    Nothing in the game reads θ, so `theta_frozen` is exactly what a game without Eq. 14 would give.
    """
    pretrained, updated = before.agent.image_decoder, after.agent.image_decoder
    assert pretrained and updated
    z = after.agent.imagine(after.heard)
    drawn = updated.draw(z)
    return {
        "before": pretrained.draw(before.agent.imagine(before.heard)),
        "after": drawn,
        "theta_frozen": pretrained.draw(z),
        "old_captions": updated.draw(after.agent.imagine(before.heard)),
        "other_caption": drawn[others(len(drawn), seed)],
        "mean_picture": np.broadcast_to(pictures.mean(0).round().astype(np.uint8), pictures.shape),
        "own_latent": updated.draw(after.agent.perceive(features)),
    }
