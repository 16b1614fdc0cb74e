"""The study of `captionlab train`: sizes and settings that suit the data, the machine and the time given."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.pretrained.settings import FineTuning, Usage
from captionlab.captioners.protocol import kind_of
from captionlab.commands.lineage import Lineage
from captionlab.commands.pace import PretrainedPace, compact_pace, encoder_pace
from captionlab.config import Encoder
from captionlab.data.recognise import Found
from captionlab.errors import CaptionlabError
from captionlab.progress import duration, log

CLIP = Encoder(pretrained="openai")
FEWEST = 10  # Pictures.
HELD_OUT = {"compact": (500, 1000), "pretrained": (100, 200)}  # The most validation and test images that are drawn.
COMPACT = {
    "language_model": None, "vocabulary": 2500, "layers": 3, "width": 192, "heads": 4, "dropout": 0.0,
    "latent_dropout": 0.2, "prefix": 3, "lr": 1.5e-3, "weight_decay": 0.1,
}  # fmt: skip
ADAPTER_PAIRS, ADAPTER_STEPS = 5000, 300
ENOUGH = 8, 300  # A compact decoder overfits after so many epochs, but needs so many steps.
FEWEST_STEPS = 16  # Of a pretrained model, time allowing. After fewer, it has only half learnt a new wording.
RETRIEVED = 5000  # Beside a pretrained model, retrieval has at least this many pictures, if there are so many.


def tenth(count: int, most: int) -> int:
    return min(max(2, count // 10), most)


def _sizes(found: Found, most: tuple[int, int], lineage: Lineage) -> dict[str, int]:
    """A dataset's own test split stays whole. A tenth of the pictures serves where it has no such split."""
    train, val, test = (len(found.split(name)) for name in ("train", "val", "test"))
    if train < FEWEST:
        raise CaptionlabError(f"{found} has {train} pictures to train on, and at least {FEWEST} are needed.")
    if val and not test:  # Then the test is drawn from it too.
        return {"val": min(max(1, val // 2 - val // 20), most[0]), "test": min(max(1, val // 2 - val // 20), most[1])}
    sizes = {} if val and 0.9 * val <= most[0] else {"val": most[0] if val else tenth(train, most[0])}
    return sizes if test else sizes | {"test": min(tenth(train, most[1]), lineage.testable(found)[0])}


def _max_tokens(captions: list[str]) -> int:
    """Room for nearly every caption, at three bytes a token."""
    return int(np.clip(np.quantile([len(caption.encode()) for caption in captions], 0.99) / 3, 40, 256))


def _compact(captions: list[str], pairs: int, val_pairs: float, seconds: float) -> tuple[dict[str, Any], float]:
    """Its systems, and the seconds that training will take."""
    batch_size = int(np.clip(pairs // 16, 8, 64))
    decoder = COMPACT | {"batch_size": batch_size, "max_tokens": _max_tokens(captions)}
    step = compact_pace(AgentSettings(decoder=decoder), CLIP, captions) * (1 + val_pairs / pairs / 3)
    per_epoch = math.ceil(pairs / batch_size)
    steps = max(1, min(int(seconds / step), max(ENOUGH[0] * per_epoch, ENOUGH[1])))
    adapter_epochs = min(20, math.ceil(ADAPTER_STEPS / math.ceil(min(pairs, ADAPTER_PAIRS) / 64)))
    adapter = {"epochs": adapter_epochs, "lr": 5e-4, "cross_weight": 1.0, "pairs": ADAPTER_PAIRS}
    decoder |= {"epochs": math.ceil(steps / per_epoch), "max_steps": steps}
    return {"compact": {"kind": "clipcap", "adapter": adapter, "decoder": decoder}}, steps * step


def _fine_tuned(base: str, pace: PretrainedPace, pictures: int, seconds: float) -> tuple[dict[str, Any], float]:
    """As `_compact`. A new picture is worth more than a second sight of one."""
    usual = FineTuning()
    seen = max(usual.batch_size, int(seconds / pace.training - usual.val_pictures / 2))
    used = min(pictures, seen)
    per_epoch = math.ceil(used / usual.batch_size)
    steps = min(seen // usual.batch_size, max(per_epoch * (2 if used > 500 else 4), FEWEST_STEPS))
    settings = {"pictures": used, "epochs": math.ceil(steps / per_epoch), "max_steps": steps}
    systems = {
        "base": {"kind": "model", "model": base},
        "finetuned": {"kind": "pretrained", "needs": ["base"]} | settings,
    }
    return systems, steps * usual.batch_size * pace.training


def training_study(found: Found, base: str | None, minutes: float) -> dict[str, Any]:
    if base and kind_of(Path(base)).name != "pretrained":
        raise CaptionlabError(f"--base takes a transformers model, and {base} is one of captionlab's compact ones.")
    lineage = Lineage([base] if base else [])
    sizes = _sizes(found, HELD_OUT["pretrained" if base else "compact"], lineage)
    val, test = (sizes.get(role) or len(found.split(role)) for role in ("val", "test"))
    pictures = len(found.split("train")) - (0 if found.split("val") else val + sizes.get("test", 0))
    every = pc.list_flatten(found.split("train")["captions"])
    captions = every.take(np.random.default_rng(0).permutation(len(every))[:20_000]).to_pylist()
    each = len(every) / len(found.split("train"))

    encoding = 0.0
    if base:
        pace = PretrainedPace.of(base, found)
        systems, training = _fine_tuned(base, pace, pictures, 60 * minutes)
        if (length := _max_tokens(captions)) > Usage().max_tokens:
            systems["base"]["max_tokens"] = length
        encoding = (systems["finetuned"]["pictures"] + val + test) * pace.encoding
        if 0.9 * pictures > (enough := max(RETRIEVED, systems["finetuned"]["pictures"])):
            sizes["pretrain"] = pictures = enough
    else:
        systems, training = _compact(captions, round(pictures * each), val * each, 60 * minutes)
        systems["consensus"] = {"kind": "expected_cider", "needs": ["compact"]}
    encoding += (pictures + val + test) * encoder_pace(CLIP, found)
    log.info(
        "Encoding takes %s, less whatever is in the cache. Training then takes %s.",
        duration(encoding),
        duration(training),
    )
    log.info("Of %s, %d pictures are for training, %d for validation and %d for the test.", found, pictures, val, test)
    return {
        "name": "train",
        "datasets": {"data": found.settings | sizes | lineage.settings()},
        "systems": systems | {"retrieval": {"kind": "retrieval"}},
        "keep_best": True,
    }
