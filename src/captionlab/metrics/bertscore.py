"""BERTScore F1 (Zhang et al. 2020) through bert-score, without idf or rescaling."""

import re
from itertools import groupby
from typing import Any

from pydantic import Field
lazy import numpy as np
lazy import torch
lazy from bert_score.utils import get_model, greedy_cos_idf, model2layers
lazy from torch import Tensor
lazy from torch.nn.utils.rnn import pad_sequence
lazy from transformers import AutoTokenizer

from captionlab.config import Section
from captionlab.errors import CaptionlabError
from captionlab.metrics.metric import Metric
from captionlab.progress import batches, log
from captionlab.registry import register
lazy from captionlab import runtime
lazy from captionlab.kernels import FastLinear
lazy from captionlab.metrics.corpus import Corpus, versions

ENGLISH_ENCODERS = re.compile(
    r"(^|/)((distil)?roberta-(base|large)|deberta-|(distil)?bert-(base|large)-(un)?cased|albert-|xlnet-|bart-|t5-|electra-)"
)
CHUNK = 4096  # Candidates whose token vectors are held at once.
HUB_NAMES = {"roberta-base": "FacebookAI/roberta-base", "roberta-large": "FacebookAI/roberta-large"}


def resolve(setting: str) -> tuple[str, int]:
    """`NAME`, for a model whose best layer bert-score knows, or `NAME:LAYER`."""
    name, _, layer = setting.rpartition(":")
    if name and layer.isdigit():
        return HUB_NAMES.get(name, name), int(layer)
    if known := model2layers.get(setting, model2layers.get(setting.rpartition("/")[2])):
        return HUB_NAMES.get(setting, setting), known
    raise CaptionlabError(f"bert-score has no tuned layer for {setting!r}. Name one, as in {setting}:9.")


class BertScore:
    def __init__(self, setting: str) -> None:
        self.name, self.layer = resolve(setting)
        try:
            self.model = get_model(self.name, self.layer).to(runtime.device())
        except AssertionError as error:
            raise CaptionlabError(str(error)) from None
        self.tokenizer: Any = AutoTokenizer.from_pretrained(self.name)
        if type(self.tokenizer).__name__.startswith(("Roberta", "GPT2")):
            # bert-score asks for this space with each call, which transformers now ignores.
            self.tokenizer = AutoTokenizer.from_pretrained(self.name, add_prefix_space=True)
        positions = getattr(self.model.config, "max_position_embeddings", 512)
        stated = self.tokenizer.model_max_length
        self.limit = stated if stated <= positions else positions - 2

    def _embed(self, texts: set[str]) -> dict[str, tuple[Tensor, Tensor]]:
        """Token vectors and weights of each text. Batches hold one length, so nothing is padding."""
        ordered = sorted(texts)
        encoded = self.tokenizer(ordered, truncation=True, max_length=self.limit).input_ids
        by_length = sorted(zip(ordered, encoded, strict=True), key=lambda pair: len(pair[1]))
        special = torch.tensor([self.tokenizer.cls_token_id or 0, self.tokenizer.sep_token_id or 0])
        found: dict[str, tuple[Tensor, Tensor]] = {}
        for length, group in groupby(by_length, key=lambda pair: len(pair[1])):
            same, size = list(group), max(1, 1024 // length)
            for start in range(0, len(same), size):
                names, rows = zip(*same[start : start + size], strict=True)
                tokens = torch.tensor(rows)
                vectors = self.model(tokens.to(runtime.device()))[0].float().cpu()
                found.update(zip(names, zip(vectors, (~torch.isin(tokens, special)).float(), strict=True), strict=True))
        return found

    def __call__(self, candidates: list[str], references: list[list[str]]) -> np.ndarray:
        """Each candidate's best F1 over its references; an empty candidate scores 0."""
        best = np.zeros(len(candidates))
        order = sorted((i for i, text in enumerate(candidates) if text), key=lambda i: references[i])
        for chunk in batches(len(order), CHUNK, "BERTScore"):
            pairs = [(i, reference) for i in order[chunk] for reference in references[i] if reference]
            if not pairs:
                continue
            embedded = self._embed({text for i, reference in pairs for text in (candidates[i], reference)})
            for start in range(0, len(pairs), 64):
                rows, theirs = zip(*pairs[start : start + 64], strict=True)
                ours = [embedded[candidates[i]] for i in rows]
                f1 = greedy_cos_idf(*_padded([embedded[text] for text in theirs]), *_padded(ours))[2]
                np.maximum.at(best, list(rows), f1.numpy())
        return best


def _padded(texts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor, Tensor]:
    vectors, weights = (list(part) for part in zip(*texts, strict=True))
    mask = pad_sequence([torch.ones_like(weight) for weight in weights], batch_first=True)
    return pad_sequence(vectors, batch_first=True, padding_value=2.0), mask, pad_sequence(weights, batch_first=True)


@register("bertscore")
class BertScoreMetric(Metric):
    label, rank, cost = "BERTScore", 5, 2

    class Settings(Section):
        bertscore_model: str = Field("roberta-large", description="NAME or NAME:LAYER")

    def obstacle(self, corpus: Corpus) -> str | None:
        if not corpus.english and ENGLISH_ENCODERS.search(self.settings.bertscore_model):
            return "knows only English with this model"
        return None

    def score(self, corpus: Corpus) -> np.ndarray:
        log.info("scoring bertscore")
        scorer = corpus.model(BertScore, self.settings.bertscore_model)
        with torch.no_grad(), FastLinear():
            return scorer(corpus.captions, corpus.references)

    def signature(self, corpus: Corpus) -> str:
        scorer = corpus.model(BertScore, self.settings.bertscore_model)
        model = f"model:{scorer.name}|layer:{scorer.layer}|tok:{type(scorer.tokenizer).__name__}"
        return f"{model}|idf:no|rescale:no|refs:max|{versions('bert-score', 'transformers')}"
