"""Scoring from cold: imports, Java and model loading are all timed."""

from pathlib import Path

import numpy as np

from benchmarks.measure import Work
from captionlab.data.references import References
from captionlab.files import read_json

NGRAM = ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
BERTSCORE = "FacebookAI/roberta-base", 10


def _ours(systems: dict, references: dict, metrics: list[str]) -> list[list[float]]:
    from captionlab import score

    found = score(systems, references, metrics=metrics, bertscore_model=":".join(map(str, BERTSCORE)))
    return [[values[metric] for metric in metrics] for values in found.values().values()]


def _stock_ngrams(captions: dict, references: dict) -> list[float]:
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    sides = references, {image: captions[image] for image in references}
    tokens = [PTBTokenizer().tokenize({i: [{"caption": t} for t in own] for i, own in s.items()}) for s in sides]
    return np.hstack([scorer.compute_score(*tokens)[0] for scorer in (Bleu(), Meteor(), Rouge(), Cider())]).tolist()


def _stock_table(systems: dict, references: dict) -> list[list[float]]:
    from bert_score import BERTScorer
    from transformers import AutoTokenizer

    from captionlab.kernels import FastLinear

    scorer = BERTScorer(*BERTSCORE)
    scorer._tokenizer = AutoTokenizer.from_pretrained(BERTSCORE[0], add_prefix_space=True)  # See docs/metrics.md.
    bertscore = FastLinear()(scorer.score)
    return [
        [
            *_stock_ngrams(captions, references),
            bertscore([captions[image][0] for image in references], list(references.values()))[2].mean().item(),
        ]
        for captions in systems.values()
    ]


def score_table(data: Path, ours: bool) -> Work:
    files = sorted((data / "scores/thumb").glob("*.json"))
    systems = {path.stem: References.read(path).captions for path in files}
    references = systems.pop("references")
    return Work(
        lambda: _ours(systems, references, [*NGRAM, "bertscore"]) if ours else _stock_table(systems, references),
        starts_java=True,
    )


def score_one(data: Path, ours: bool) -> Work:
    """5,000 images, each with one of five human captions against the other four; images come round again."""
    images = read_json(data / "coco/dataset_coco.json")["images"]
    groups = [[" ".join(s["raw"].split()) for s in i["sentences"]] for i in images if len(i["sentences"]) >= 5]
    turned = [own[k:] + own[:k] for k in range(2) for own in groups][:5000]
    captions, references = ({i: own[part] for i, own in enumerate(turned)} for part in (slice(1), slice(1, 5)))
    return Work(
        lambda: _ours({"one": captions}, references, NGRAM)[0] if ours else _stock_ngrams(captions, references),
        starts_java=True,
    )
