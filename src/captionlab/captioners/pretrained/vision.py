"""A model's frozen vision side: run once for a picture, and its output handed back whenever that picture is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling

PIXELS = ("pixel_values", "pixel_values_images", "pixel_attention_mask", "image_patches")
UNUSED = ("last_hidden_state", "hidden_states", "attentions")
PLAIN_INPUTS = {"pixel_values", "input_ids", "attention_mask"}


@dataclass
class Seen:
    """One picture: the model's inputs other than its pixels, and what the vision side made of those."""

    inputs: dict[str, Tensor]
    features: dict[str, Any]  # Tensors, or lists of them, with one entry for each picture.

    @property
    def prompt(self) -> Any:
        """Pictures for which it is equal share a batch, so that no prompt is ever padded."""
        return tuple((key, own.shape, own.numpy().tobytes()) for key, own in sorted(self.inputs.items()))


def _joined(parts: list[Any], device: torch.device) -> Any:
    if isinstance(parts[0], Tensor):
        return torch.cat(parts).to(device)
    if isinstance(parts[0][0], Tensor):
        return [own.to(device) for part in parts for own in part]
    return [_joined(list(layer), device) for layer in zip(*parts, strict=True)]


def _on_cpu(value: Any) -> Any:
    return value.cpu() if isinstance(value, Tensor) else list(map(_on_cpu, value))


def _in_rows(layer: Any, given: Any, patches: Any) -> Any:
    """Patches leave their convolution transposed. Every later sum would keep that layout, and every norm undo it."""
    return patches.contiguous() if isinstance(patches, Tensor) else patches


class Vision:
    """Most models take their image features back as `mm_encoder_outputs`. Older ones, such as BLIP, GIT and ViT-GPT2,
    are given them in place of their tower's output. Any other keeps its pixels, and encodes them each time.
    """

    def __init__(self, network: Any) -> None:
        self.network = network
        self.takes_features = "mm_encoder_outputs" in signature(network.forward).parameters
        parts = (part for part in network.modules() if isinstance(part, PreTrainedModel) and part is not network)
        self.tower = next((part for part in parts if part.main_input_name == "pixel_values"), None)
        for part in network.modules():
            if type(part).__name__.endswith("VisionEmbeddings"):
                part.register_forward_hook(_in_rows)

    def reads_only_tokens(self, seen: Seen) -> bool:
        """Whether it is a decoder that needs nothing but tokens beside the picture's features."""
        is_decoder = self.takes_features and not self.network.config.is_encoder_decoder
        return is_decoder and seen.inputs.keys() == {"input_ids", "attention_mask"}

    @torch.no_grad()
    def see(self, inputs: dict[str, Tensor]) -> Seen:
        network = self.network
        given = {k: v.to(network.device, network.dtype if v.is_floating_point() else None) for k, v in inputs.items()}
        rest = {key: value for key, value in inputs.items() if key not in PIXELS}
        if self.takes_features:
            encode = network.base_model.get_image_features
            found = encode(**{k: v for k, v in given.items() if k in signature(encode).parameters}, return_dict=True)
            return Seen(rest, {key: _on_cpu(value) for key, value in found.items() if key not in UNUSED})
        if self.tower and inputs.keys() <= PLAIN_INPUTS:
            states = self.tower(pixel_values=given["pixel_values"]).last_hidden_state.cpu()
            return Seen(rest | {"pixel_shape": torch.tensor([inputs["pixel_values"].shape[1:]])}, {UNUSED[0]: states})
        return Seen(inputs, {})

    @contextmanager
    def inputs(self, seen: list[Seen]) -> Iterator[dict[str, Any]]:
        """For one call of `forward` or `generate`, on pictures with one prompt."""
        device, output = self.network.device, BaseModelOutputWithPooling()
        inputs = {key: _joined([own.inputs[key] for own in seen], device) for key in seen[0].inputs}
        for key in seen[0].features:
            output[key] = _joined([own.features[key] for own in seen], device)
        if "pixel_shape" not in inputs:
            yield inputs | ({"mm_encoder_outputs": {"image": output}} if output else {})
            return

        def recall(pixel_values: Tensor, **_: Any) -> Any:
            """A beam search may have repeated each picture."""
            states = output.last_hidden_state.repeat_interleave(len(pixel_values) // len(seen), 0)
            return BaseModelOutputWithPooling(last_hidden_state=states)

        assert self.tower
        blank = torch.zeros((), device=device).expand(len(seen), *inputs.pop("pixel_shape")[0].tolist())
        self.tower.forward = recall
        try:
            yield inputs | {"pixel_values": blank}
        finally:
            del self.tower.forward
