"""Stories: captions that a speaker sends without their images, and the vectors that a listener imagines for them."""

import numpy as np
import torch
from torch import Tensor

from captionlab.methods.game.player import Player
from captionlab.tensors import evenly
from captionlab.text import words

RIDGE = 0.5  # Of the mean variance of a caption vector's dimensions.
PASSES = 12  # The most over the stories in one update, so that a few do not fill it.


def tell(speaker: Player, number: int, count: int) -> list[str]:
    """A round's fresh captions of `count` remembered images. One that repeats a training caption is withheld."""
    private = {tuple(words(caption)) for caption in speaker.memory_captions}
    images = torch.arange((number - 1) * count, number * count) % len(speaker.own_images)
    return [story for story in speaker.speak(speaker.own_places[images]) if tuple(words(story)) not in private]


def imagine(stories: Tensor, texts: Tensor, images: Tensor, noise: float = 0.0) -> Tensor:
    """Image vectors [S, D] for captions that came without a picture, from heard `texts` of `images` [H, D].

    The map is the mean of two. Ridge regression fits the heard pairs, but loses what they never mention;
    moving and scaling the caption's own vector keeps everything, and fits less well. A caption suits many
    images, so each vector is scattered by `noise` times the map's error on the heard pairs.
    """
    centre, image_centre, identity = texts.mean(0), images.mean(0), torch.eye(texts.shape[1])
    texts, images = texts - centre, images - image_centre
    variance = texts.square().mean().clamp_min(1e-12)
    fitted = torch.linalg.solve(texts.T @ texts + RIDGE * len(texts) * variance * identity, texts.T @ images)
    scaled = (images.square().mean() / variance).sqrt() * identity
    imagined = image_centre + (stories - centre) @ (fitted + scaled) / 2
    if noise:
        imagined += noise * (images - texts @ (fitted + scaled) / 2).std() * torch.randn_like(imagined)
    return imagined


def story_examples(
    listener: Player, stories: list[str], vectors: Tensor, heard: tuple[list[str], Tensor], count: int, noise: float
) -> tuple[np.ndarray, list[str]]:
    """At most `count` imagined images and their stories. `heard` is the teller's proposals, and their pool images."""
    drawn, (proposals, places) = evenly(len(stories), min(count, PASSES * len(set(stories)))), heard
    imagined = imagine(vectors[drawn], listener.text_vectors(proposals), listener.pool[places], noise)
    return imagined.numpy(), [stories[i] for i in drawn]
