"""The text decoder ξ: ClipCap (Mokady et al. 2021) over a transformers causal language model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.activations import NewGELUActivation

from captionlab import runtime
from captionlab.captioners.clipcap.quick_dropout import quicken_dropout
from captionlab.captioners.clipcap.settings import Decoder
from captionlab.captioners.decoding import Stream, decode
from captionlab.captioners.loading import require_memory
from captionlab.config import Sampling
from captionlab.errors import CaptionlabError
from captionlab.kernels import FastLinear
from captionlab.packing import packed
from captionlab.progress import batches
from captionlab.tensors import IGNORED, sum_by_row

ROWS = 256  # Captions, or beams, decoded together.


def train_tokenizer(captions: Iterable[str], size: int) -> Tokenizer:
    """Byte-level BPE, so that it spells words it never saw. Token 0 ends a caption."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Lowercase(), normalizers.Replace(Regex(r"[\s.]+$"), ""), normalizers.Replace(Regex(r"\s+"), " ")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<end>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(captions, trainer)
    return tokenizer


def require_language_model(name: str, runs_here: bool) -> None:
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise CaptionlabError(
            f"{name} cannot be a decoder, which must be one of transformers' own. {error!s:.300}"
        ) from None
    if type(config) not in AutoModelForCausalLM._model_mapping or config.is_encoder_decoder:
        raise CaptionlabError(f"{name} is a {config.model_type} model, and a decoder needs a causal language model.")
    if runs_here:  # Each weight has a gradient and AdamW's two moments.
        require_memory(name, config, AutoModelForCausalLM, 4 * torch.float32.itemsize)


def new_language_model(settings: Decoder, captions: Iterable[str]) -> tuple[Any, Tokenizer, int]:
    """The pretrained or compact language model, its tokenizer and its end token."""
    if settings.language_model:
        pretrained: Any = AutoTokenizer.from_pretrained(settings.language_model, trust_remote_code=False)
        model = AutoModelForCausalLM.from_pretrained(
            settings.language_model, dtype=torch.float32, trust_remote_code=False
        )
        ends = (
            pretrained.eos_token_id,
            pretrained.sep_token_id,
            pretrained.unk_token_id,
        )  # openai-gpt has only the last.
        return model, pretrained.backend_tokenizer, next(token for token in ends if token is not None)
    tokenizer = train_tokenizer(captions, settings.vocabulary)
    config = AutoConfig.for_model(
        "gpt2",
        vocab_size=tokenizer.get_vocab_size(),
        n_positions=settings.prefix + settings.max_tokens,
        n_embd=settings.width,
        n_layer=settings.layers,
        n_head=settings.heads,
        activation_function="gelu",
        resid_pdrop=settings.dropout,
        embd_pdrop=settings.dropout,
        attn_pdrop=0.0,
        bos_token_id=0,
        eos_token_id=0,
    )
    return AutoModelForCausalLM.from_config(config), tokenizer, 0


def caption_loss(logits: Tensor, tokens: Tensor) -> Tensor:
    """-log q(c | z, ξ) of each caption [B], from the logits that `ClipCap.forward` gives."""
    real = tokens != IGNORED
    return sum_by_row(F.cross_entropy(logits.float(), tokens[real], reduction="none"), real)


def token_weight(tokens: Tensor) -> Tensor:
    """Weights [B] that turn a batch's mean of caption sums into its mean over tokens."""
    return (len(tokens) / (tokens != IGNORED).sum()).expand(len(tokens))


class ClipCap(nn.Module):
    def __init__(self, latent: int, settings: Decoder, lm: Any, tokenizer: Tokenizer, end: int) -> None:
        super().__init__()
        self.settings, self.tokenizer, self.end = settings, tokenizer, end
        out = settings.prefix * lm.get_input_embeddings().embedding_dim
        self.mapper = nn.Sequential(nn.Linear(latent, out // 2), nn.Tanh(), nn.Linear(out // 2, out))
        self.lm = lm
        if runtime.device().type == "cpu":  # On captions this short, its fused kernel takes half of a training step.
            lm.set_attn_implementation("eager")
        for name, module in list(lm.named_modules()):
            if isinstance(module, NewGELUActivation):  # The same function, in one pass where GPT-2's takes eight.
                lm.set_submodule(name, nn.GELU("tanh"))
        quicken_dropout(lm)

    def tokenize(self, captions: Sequence[str]) -> Tensor:
        """[B, L] with the end token, padded with IGNORED. A caption that is cut gets no end token."""
        encoded = self.tokenizer.encode_batch_fast(list(captions), add_special_tokens=False)
        rows = [[*each.ids, self.end][: self.settings.max_tokens] for each in encoded]
        longest = max(map(len, rows))
        return torch.tensor([row + [IGNORED] * (longest - len(row)) for row in rows])

    def prefix(self, z: Tensor) -> Tensor:
        z = F.dropout(z, self.settings.latent_dropout, self.training)
        return self.mapper(z).unflatten(1, (self.settings.prefix, -1))

    def forward(self, z: Tensor, tokens: Tensor) -> Tensor:
        """Latents [B, D] and tokens [B, L] to the logits [N, V] that predict the N real tokens."""
        inputs, real = self._inputs(z, tokens)
        logits = self.lm(inputs_embeds=inputs, use_cache=False, logits_to_keep=real).logits
        return logits[real] if logits.ndim == 3 else logits

    def states(self, z: Tensor, tokens: Tensor) -> Tensor:
        """The same before the output head, [N, width]."""
        inputs, real = self._inputs(z, tokens)
        return self.lm.base_model(inputs_embeds=inputs, use_cache=False).last_hidden_state[real]

    def _inputs(self, z: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The embeddings [B, T, width], and which of their places predict a real token."""
        embedded = self.lm.get_input_embeddings()(tokens[:, :-1].clamp_min(0))
        return torch.cat([self.prefix(z), embedded], 1), F.pad(tokens != IGNORED, (self.settings.prefix - 1, 0))

    @torch.no_grad()
    def has_plain_head(self) -> bool:
        """Whether the output head alone makes logits of `states`. Gemma 2, Granite and Cohere go on to scale them."""
        weight = next(self.mapper.parameters())
        z, tokens = weight.new_ones(1, weight.shape[1]), weight.new_zeros(1, 2, dtype=torch.long)
        self.eval()
        return torch.equal(self(z, tokens), self.lm.get_output_embeddings()(self.states(z, tokens)))

    def generate(self, z: Tensor, sampling: Sampling) -> list[str]:
        """Eq. 5: c ~ q(c | z, ξ) for each latent [N, D]."""
        return self.decode_captions(lambda part: DecoderStream(self, z[part]), len(z), sampling)

    @torch.no_grad()
    @FastLinear()
    def decode_captions(self, start: Callable[[slice], Stream], count: int, sampling: Sampling) -> list[str]:
        """`count` captions in this decoder's tokens, from the stream that `start` gives for each batch."""
        parts = batches(count, max(1, ROWS // sampling.beams), "captioning")
        with packed(self):
            rows = [row for part in parts for row in decode(start(part), sampling, self.end, self.settings.max_tokens)]
        return [" ".join(text.split()) for text in self.tokenizer.decode_batch(rows)]


class DecoderStream:
    """One decoder's `Stream`, with its cache. A language model that keeps none reads all of its inputs again."""

    def __init__(self, decoder: ClipCap, z: Tensor) -> None:
        self.lm, self.cache = decoder.lm, None
        self._step(decoder.prefix(z))

    def _step(self, inputs: Tensor) -> None:
        cache: dict[str, Any] = {} if self.cache is None else {"cache": self.cache}
        output = self.lm(inputs_embeds=inputs, use_cache=True, logits_to_keep=1, **cache)
        self.inputs, self.cache, self.logits = inputs, output.get("cache"), output.logits[:, -1]

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        inputs = self.lm.get_input_embeddings()(tokens[:, None])
        if self.cache is None:
            inputs = torch.cat([self.inputs if rows is None else self.inputs[rows], inputs], 1)
        elif rows is not None:
            self.cache.reorder_cache(rows)
        self._step(inputs)
