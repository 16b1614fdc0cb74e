"""Per-image scores of any number of systems. The command, the API and the pipeline all come here."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from captionlab.errors import CaptionlabError
from captionlab.metrics import corpus, diversity, grounded, ngrams, overlap
from captionlab.metrics.language import Language, language_of
from captionlab.metrics.paraphrases import usable_pairs
from captionlab.progress import log
from captionlab.text import words

MAX_CHARACTERS = 2000
ENGLISH_ENCODERS = re.compile(
    r"(^|/)((distil)?roberta-(base|large)|deberta-|(distil)?bert-(base|large)-(un)?cased|albert-|xlnet-|bart-|t5-|electra-)"
)
NGRAM = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider")


@dataclass
class Scorer:
    """The scoring models, and the images: as pictures, as vectors from `clip`, or both."""

    bertscore_model: str = "roberta-large"
    clip: tuple[str, str] = ("ViT-B-32-quickgelu", "openai")
    siglip_model: str = "google/siglip-base-patch16-224"
    pac_weights: Path | None = None
    picture: Callable[[str], Image] | None = None
    clip_vectors: dict[str, np.ndarray] | None = None
    language: str | None = None

    def _knows_only_english(self, metric: str) -> bool:
        if metric == "bertscore":
            return bool(ENGLISH_ENCODERS.search(self.bertscore_model))
        if metric == "siglip_s":
            return bool(re.fullmatch(r"google/siglip-(?!.*(multilingual|i18n)).*", self.siglip_model))
        if "clip_s" in metric:
            return not re.search("xlm|nllb|i18n|siglip2|multilingual", " ".join(self.clip).lower())
        return metric in ("meteor", "pac_s", "refpac_s")

    def obstacles(self, metrics: Sequence[str], rows: pd.DataFrame) -> dict[str, str]:
        """What each of `metrics` needs that these inputs lack."""
        english = self._language(rows).code == "en"
        return {metric: reason for metric in metrics if (reason := self._obstacle(metric, rows, english))}

    def _language(self, rows: pd.DataFrame) -> Language:
        return language_of([*texts for texts in rows.drop_duplicates("image")["references"]], self.language)

    def _obstacle(self, metric: str, rows: pd.DataFrame, english: bool) -> str | None:
        if not english and self._knows_only_english(metric):
            return "knows only English" + (" with this model" if metric in ("bertscore", "siglip_s") else "")
        if metric == "cider" and rows.groupby("system").size().min() < 2:
            return "needs a corpus of two images or more"
        if metric in ("self_bleu", "div4") and rows["samples"].map(len).min() < 2:
            return "needs several captions an image"
        on_vectors = "clip_s" in metric and self.clip_vectors is not None
        if metric.endswith("_s") and self.picture is None and not on_vectors:
            return "needs pictures"
        if "pac_s" in metric and self.pac_weights is None:
            return "needs weights"
        return None

    def score(self, rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
        """Score rows of `system`, `image`, `samples` and `references`, one for each system's image.

        The first sample is the system's caption; the others count only for length and diversity.
        The result's `attrs` hold `signatures`, and `skipped`: what each metric left out needs.
        """
        for image, samples, references in zip(rows["image"], rows["samples"], rows["references"], strict=True):
            if max(map(len, [*samples, *references])) > MAX_CHARACTERS:
                raise CaptionlabError(f"A caption of the image {image!r} is over {MAX_CHARACTERS} characters long.")
        skipped, language = self.obstacles(metrics, rows), self._language(rows)
        wanted = [metric for metric in metrics if metric not in skipped]
        captions, references = [samples[0] for samples in rows["samples"]], rows["references"].tolist()
        found: dict[str, Any] = {}
        tokenizer = "tok:ptb-3.4.1" if language.treebank else language.signature
        signatures = dict.fromkeys(NGRAM, f"{tokenizer}|pycocoevalcap:{version('pycocoevalcap')}")
        split = partial(words, language=language.code)
        signatures["meteor"] += "|meteor:1.5|lang:en|norm:yes"
        signatures["cider"] += "|cider-d|idf:scored-references"

        with ExitStack() as stack:
            if set(wanted) & set(NGRAM):
                systems = list(rows.groupby("system", sort=False).indices.values())
                ours, theirs = _tokenized(captions, references, systems, None if language.treebank else split)
            if "meteor" in wanted:  # Its table is cut beside the other n-gram scores, and it runs beside the models.
                paraphrases = stack.enter_context(ThreadPoolExecutor(1)).submit(usable_pairs, chain(ours, *theirs))
            if set(wanted) & set(NGRAM):
                grams = overlap.Grams(chain(ours, *theirs))
            if any(metric.startswith("bleu") for metric in wanted):
                found["bleu_counts"] = grams.bleu_statistics(ours, theirs)
            if "rouge_l" in wanted:
                found["rouge_l"] = list(map(overlap.rouge_l, ours, theirs, strict=True))
            if "cider" in wanted:
                found["cider"] = np.zeros(len(rows))
                for own in systems:
                    found["cider"][own] = grams.cider([ours[i] for i in own], [theirs[i] for i in own])
            if "meteor" in wanted:
                meteor = stack.enter_context(ngrams.meteor_statistics(ours, theirs, paraphrases.result()))
            if "bertscore" in wanted:
                found["bertscore"], signatures["bertscore"] = self._bertscore(captions, references)
            for metric in grounded.WEIGHTS:
                if {metric, f"ref{metric}"} & set(wanted):
                    against = references if f"ref{metric}" in wanted else None
                    scores, signature = self._grounded(metric, rows["image"].tolist(), captions, against)
                    found |= scores
                    signatures |= dict.fromkeys(scores, signature)
            if "meteor" in wanted:
                found["meteor_counts"] = meteor()

        result = rows.drop(columns=["samples", "references"]).assign(caption=captions)
        for metric in wanted:
            if metric in corpus.POOLED:
                column, finish = corpus.POOLED[metric]
                result[metric], result[column] = finish(found[column]), found[column].tolist()
            elif metric in found:
                result[metric] = found[metric]
            else:
                result[metric] = [getattr(diversity, metric)(list(map(split, s))) for s in rows["samples"]]
                signatures[metric] = language.signature + f"|smooth:4|nltk:{version('nltk')}" * (metric == "self_bleu")
        ending = f"|captionlab:{version('captionlab')}"
        result.attrs = {"signatures": {m: f"{m}|{signatures[m]}{ending}" for m in wanted}, "skipped": skipped}
        return result

    def _bertscore(self, captions: list[str], references: list[list[str]]) -> tuple[np.ndarray, str]:
        from captionlab.metrics.bertscore import BertScore

        log.info("scoring bertscore")
        scorer = BertScore(self.bertscore_model)
        signature = f"model:{scorer.name}|layer:{scorer.layer}|tok:{type(scorer.tokenizer).__name__}|idf:no|rescale:no"
        return scorer(captions, references), f"{signature}|refs:max|{_versions('bert-score', 'transformers')}"

    def _grounded(
        self, metric: str, images: list[str], captions: list[str], references: list[list[str]] | None
    ) -> tuple[dict[str, np.ndarray], str]:
        log.info("scoring %s", metric)
        towers: Any
        if metric == "siglip_s":
            from captionlab.encoders.siglip import Siglip

            towers, signature = Siglip(self.siglip_model), f"model:{self.siglip_model}|prompt:none|case:lower"
            signature += f"|{_versions('transformers')}"
        else:
            from captionlab.encoders.clip import Clip

            name, weights = self.clip if metric == "clip_s" else ("ViT-B-32-quickgelu", str(self.pac_weights))
            towers, signature = Clip(name, weights), f"model:{name}/{Path(weights).name}|prompt:{grounded.PROMPT!r}"
            signature += f"|{_versions('open_clip_torch')}"
        vectors = self.clip_vectors if metric == "clip_s" else None
        if vectors is None:
            assert self.picture is not None
            vectors = grounded.image_vectors(towers, list(dict.fromkeys(images)), self.picture)
        scores = grounded.grounded_scores(towers, metric, np.stack([vectors[i] for i in images]), captions, references)
        return scores, f"{signature}|weight:{grounded.WEIGHTS[metric]}"


def _versions(*packages: str) -> str:
    return "|".join(f"{package}:{version(package)}" for package in packages)


def _tokenized(
    captions: list[str], references: list[list[str]], systems: list[Any], split: Callable[[str], list[str]] | None
) -> tuple[list[str], list[list[str]]]:
    """By `split`, or without it by the Penn Treebank tokenizer."""
    if split:
        spaced = cache(lambda text: " ".join(split(text)))
        return list(map(spaced, captions)), [list(map(spaced, own)) for own in references]
    groups = [[captions[i] for i in own] for own in systems]
    groups += [[text for i in own for text in references[i]] for own in systems]
    done = ngrams.tokenize(groups)
    ours, theirs = list(captions), list(references)
    for own, candidates, flat in zip(systems, done, map(iter, done[len(systems) :]), strict=False):
        for i, candidate in zip(own, candidates, strict=True):
            ours[i], theirs[i] = candidate, list(islice(flat, len(references[i])))
    return ours, theirs
