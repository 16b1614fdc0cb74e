"""Captioning new pictures with any trained model."""

from collections.abc import Sequence
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from pydantic import ValidationError

from captionlab import modelfiles, runtime
from captionlab.captioners.protocol import caption_all, kind_of
from captionlab.config import Encoder
from captionlab.data import pictures
from captionlab.encoders.towers import encode, load_tower
from captionlab.errors import CaptionlabError, explain, first_fault
from captionlab.progress import batches


def _picture(path: Path) -> Image | CaptionlabError:
    try:
        return pictures.load(path)
    except (CaptionlabError, OSError) as error:
        return CaptionlabError(explain(error))


class Captioner:
    """Loads a folder of ours with the image encoder that it was trained on, a transformers folder or a Hub id.

    `sampling` changes any of the model's sampling settings (docs/settings.md), such as `steps=8`. `prompt` is for a
    transformers model.
    """

    def __init__(
        self, folder: str | PathLike[str], prompt: str | None = None, trust_remote_code: bool = False, **sampling: Any
    ) -> None:
        kind, stored = kind_of(path := Path(folder)), modelfiles.read_config(path)
        if prompt is not None and kind.name != "pretrained":
            raise CaptionlabError("A prompt needs a transformers model; this one takes none.")
        with modelfiles.REMOTE_CODE.set(trust_remote_code):
            self._model = kind.load(path) if prompt is None else kind.load(path, kind.Settings().changed(prompt=prompt))
        settings: Any = getattr(self._model, "settings", None)
        usual = kind.sampling.model_dump()
        if "samples" in usual:
            usual["samples"] = 1
        if "steps" in usual and hasattr(settings, "timesteps"):
            usual["steps"] = min(usual["steps"], settings.timesteps)
        try:
            self._sampling = kind.sampling.changed(**usual | sampling)
            kind.check(settings, self._sampling, has_patches=True)
        except ValidationError as error:
            raise CaptionlabError(first_fault(error, "this model has no such setting")) from None
        except ValueError as error:
            raise CaptionlabError(f"{error}.") from None
        encoder = Encoder(**stored["encoder"]) if kind.reads == "vectors" else None
        self._tower = load_tower(encoder) if encoder else None
        self._encoder = encoder.pooled() if encoder and not getattr(self._model, "patches", False) else encoder

    def caption(
        self,
        paths: Sequence[str | PathLike[str]],
        seed: int = 0,
        length: int | None = None,
        template: str | None = None,
    ) -> list[str]:
        """One caption a picture. A diffusion model can keep to a `length`, or fill in a `template`: "a _ on a _"."""
        said = []
        for own in self.caption_each(paths, seed, length, template):
            if isinstance(own, CaptionlabError):
                raise own
            said.append(own)
        return said

    def caption_each(
        self,
        paths: Sequence[str | PathLike[str]],
        seed: int = 0,
        length: int | None = None,
        template: str | None = None,
    ) -> list[str | CaptionlabError]:
        """As `caption`, but a picture that cannot be read has its error in place of a caption."""
        if length is not None:
            if template is not None:
                raise CaptionlabError("Give a length or a template, not both: a template fixes the length.")
            template = "_ " * min(length, 1000)
        if template is not None and "template" not in signature(self._model.caption).parameters:
            raise CaptionlabError("A length or a template needs a diffusion model; this one cannot keep to them.")
        said: list[str | CaptionlabError] = []
        with torch.random.fork_rng():
            runtime.seed(seed)
            for part in batches(len(paths), 16, "captioning"):
                read = runtime.each(_picture, map(Path, paths[part]))
                sound = [own for own in read if not isinstance(own, CaptionlabError)]
                captions = iter(self._describe(sound, template) if sound else ())
                said += [own if isinstance(own, CaptionlabError) else next(captions) for own in read]
        return said

    def _describe(self, read: list[Image], template: str | None) -> list[str]:
        images = encode(self._tower, self._encoder, read) if self._tower and self._encoder else read
        options = {} if template is None else {"template": template}
        return [samples[0] for samples in caption_all(self._model, images, self._sampling, **options)]
