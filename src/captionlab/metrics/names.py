"""The metrics' names, as they appear in files, commands and tables."""

from typing import Literal, get_args

Metric = Literal[
    "bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider", "bertscore", "clip_s", "refclip_s",
    "pac_s", "refpac_s", "siglip_s", "dist1", "self_bleu", "div4", "length",
]  # fmt: skip
METRICS: tuple[str, ...] = get_args(Metric)
