"""A compact decoder's vocabulary, grown by the words that it hears."""

import json
from collections import Counter
from collections.abc import Iterable

import torch
from tokenizers import Tokenizer

from captionlab.captioners.clipcap.decoder import ClipCap


def new_words(decoder: ClipCap, captions: Iterable[str], least: int) -> list[str]:
    """Those that occur `least` times and are no token, commonest first, as the tokenizer spells them."""
    tokenizer = decoder.tokenizer
    counts = Counter(
        word
        for caption in captions
        for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(tokenizer.normalizer.normalize_str(caption))
    )
    wanted = [word for word, count in counts.most_common() if count >= least and tokenizer.token_to_id(word) is None]
    return wanted[: decoder.settings.vocabulary]


@torch.no_grad()
def add_words(decoder: ClipCap, words: list[str]) -> None:
    """Each becomes one token. Its embedding, and its row of the output head, start at the mean of its pieces'."""
    pieces = [[piece.id for piece in decoder.tokenizer.model.tokenize(word)] for word in words]
    described, size = json.loads(decoder.tokenizer.to_str()), decoder.tokenizer.get_vocab_size()
    described["model"]["vocab"] |= {word: size + number for number, word in enumerate(words)}
    described["model"]["ignore_merges"] = True  # A word that is a token is then taken whole.
    decoder.tokenizer = Tokenizer.from_str(json.dumps(described))
    with torch.random.fork_rng(devices=[]):
        decoder.lm.resize_token_embeddings(size + len(words), mean_resizing=False)
    for layer in (decoder.lm.get_input_embeddings(), decoder.lm.get_output_embeddings()):
        layer.weight[size:] = torch.stack([layer.weight[own].mean(0) for own in pieces])
