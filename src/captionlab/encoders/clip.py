"""Frozen open_clip towers."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import open_clip
import torch
import torch.nn.functional as F
from PIL.Image import Image
from torch import Tensor
from torch.overrides import TorchFunctionMode

from captionlab import runtime
from captionlab.encoders.patches import with_patches
from captionlab.errors import CaptionlabError
from captionlab.kernels import FastLinear
from captionlab.progress import batches


class _SkipRandomInit(TorchFunctionMode):
    """Random initialisation takes seconds, and the strict load that follows overwrites all of it."""

    def __torch_function__(self, func, types, args=(), kwargs=None):  # type: ignore[no-untyped-def]
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in ("normal_", "uniform_", "kaiming_uniform_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs)


def prefix_tree(tokens: list[list[int]]) -> tuple[Tensor, Tensor]:
    """Number the distinct prefixes of token lists.

    Returns the prefix at each position [B, L] (0 past a list's end), and for each prefix a flat
    position in B * L where it stands.
    """
    longest = max(map(len, tokens))
    numbers: dict[tuple[int, int], int] = {}
    nodes = np.zeros((len(tokens), longest), np.int64)
    homes: list[int] = []
    for row, sequence in enumerate(tokens):
        node = -1
        for position, token in enumerate(sequence):
            node = nodes[row, position] = numbers.setdefault((node, token), len(numbers))
            if node == len(homes):
                homes.append(row * longest + position)
    return torch.from_numpy(nodes), torch.tensor(homes)


def name_for(name: str, tag: str) -> str:
    """Of a model's two variants, the one with the activation that these weights were trained with."""
    weights, plain = open_clip.get_pretrained_cfg(name, tag), name.removesuffix("-quickgelu")
    if not weights or not open_clip.get_model_config(f"{plain}-quickgelu"):
        return name
    return f"{plain}-quickgelu" if weights.get("quick_gelu") else plain


class Clip:
    """Unit-length image and caption vectors. `pretrained` is an open_clip tag or a weights file."""

    def __init__(self, name: str, pretrained: str) -> None:
        config = open_clip.get_model_config(name)
        tag = open_clip.get_pretrained_cfg(name, pretrained)
        if config is None or not (tag or Path(pretrained).is_file()):
            raise CaptionlabError(f"open_clip has no model {name!r} with the tag or weights file {pretrained!r}.")
        if (right := name_for(name, pretrained)) != name:
            raise CaptionlabError(f"{name} has the wrong activation for the {pretrained!r} weights: use {right}.")
        try:
            with _SkipRandomInit():
                self.model, _, self.preprocess = open_clip.create_model_and_transforms(
                    name, pretrained, weights_only=True
                )
        except pickle.UnpicklingError:
            raise CaptionlabError(f"{pretrained} is not a file of plain weights, so it was not loaded.") from None
        except (RuntimeError, EOFError) as error:
            raise CaptionlabError(f"Cannot load {name} from {pretrained}: {str(error)[:300]}") from None
        self.model.to(runtime.device()).eval().requires_grad_(False)
        self.tokenizer = open_clip.get_tokenizer(name)
        self.width: int = config["embed_dim"]

    @torch.no_grad()
    @FastLinear()
    def images(self, pictures: Sequence[Image], grid: int = 0, depths: Sequence[int] = ()) -> np.ndarray:
        pixels = torch.stack(runtime.each(self.preprocess, pictures)).to(runtime.device())
        if not grid and not depths:
            return np.asarray(self.model.encode_image(pixels, normalize=True).cpu())
        if not isinstance(tower := self.model.visual, open_clip.transformer.VisionTransformer) or tower.attn_pool:
            raise CaptionlabError(
                "`grid` and `depths` need one of open_clip's own vision transformers, such as ViT-B-32, and not "
                "CoCa's: its patches never reach the space of its vectors."
            )
        if max(depths, default=0) > (last := len(tower.transformer.resblocks)):
            raise CaptionlabError(f"`depths` has {max(depths)}, but the encoder has {last} layers.")
        blocks = sorted({*depths, last})
        found = tower.forward_intermediates(
            pixels, [depth - 1 for depth in blocks], normalize_intermediates=True, output_fmt="NLC"
        )
        states = dict(zip(blocks, found["image_intermediates"], strict=True))
        means = [states[depth].mean(1) @ tower.proj for depth in depths]
        return with_patches(found["image_features"], states[last] @ tower.proj, grid, means)

    @torch.no_grad()
    @FastLinear()
    def texts(self, captions: Sequence[str]) -> np.ndarray:
        """[N, width]. Captions past the context are cut, keeping the end token."""
        distinct = sorted(set(captions), key=lambda caption: (caption.lower(), caption))
        causal = (
            type(self.model) is open_clip.CLIP
            and self.model.attn_mask is not None
            and self.model.text_pool_type == "argmax"
            and isinstance(self.model.text_projection, Tensor)
            and type(self.model.transformer.resblocks[0]) is open_clip.transformer.ResidualAttentionBlock
        )
        encode = self._encode_prefixes if causal else self.model.encode_text
        vectors = np.empty((len(distinct), self.width), np.float32)
        for part in batches(len(distinct), 128, "encoding captions"):
            vectors[part] = F.normalize(encode(self.tokenizer(distinct[part]).to(runtime.device()))).cpu().numpy()
        position = {caption: i for i, caption in enumerate(distinct)}
        return vectors[[position[caption] for caption in captions]]

    def _encode_prefixes(self, tokens: Tensor) -> Tensor:
        """`encode_text`, computed once for each distinct prefix: a causal tower sees nothing later."""
        model, ends = self.model, tokens.argmax(1)
        tree = prefix_tree([row[: end + 1] for row, end in zip(tokens.tolist(), ends.tolist(), strict=True)])
        nodes, homes = (part.to(tokens.device) for part in tree)
        length = nodes.shape[1]
        x = model.token_embedding(tokens[:, :length].flatten()[homes]) + model.positional_embedding[homes % length]
        for block in model.transformer.resblocks:
            qkv = F.linear(block.ln_1(x), block.attn.in_proj_weight, block.attn.in_proj_bias)
            q, k, v = F.embedding(nodes, qkv).unflatten(2, (3, block.attn.num_heads, -1)).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(0, 1)
            attended = attended.flatten(1).index_select(0, homes)
            if block is model.transformer.resblocks[-1]:  # Only the end tokens are read.
                last = nodes.gather(1, ends[:, None])[:, 0]
                x, attended = x[last], attended[last]
            x = x + block.ls_1(block.attn.out_proj(attended))
            x = x + block.ls_2(block.mlp(block.ln_2(x)))
        return model.ln_final(x) @ model.text_projection
