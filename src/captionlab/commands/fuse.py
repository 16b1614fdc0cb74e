"""The study of `captionlab fuse`: the tuned game between models that exist already."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from captionlab.captioners.protocol import kind_of
from captionlab.commands.lineage import Lineage
from captionlab.commands.pace import PretrainedPace, encoder_pace
from captionlab.commands.train import CLIP, tenth
from captionlab.config import Encoder
from captionlab.data.recognise import Found
from captionlab.errors import CaptionlabError
from captionlab.methods.game.settings import TunedGame
from captionlab.modelfiles import read_config
from captionlab.progress import duration, log

METHOD = "fused"
POOL = {"vectors": 1600, "pictures": 400}  # The most pool images, by what the slowest model reads.
EXAMPLES = 25_600  # The fewest that a compact model learns from in a round, unless the pool is tiny.
BESIDE_PRETRAINED = {"examples": 64, "stories": 2}  # The pool is then small, and each story is slow to write.
KNOWN = 10_000  # The most pictures of a model's own ground.


def name_from(path: Path) -> str:
    """A file's or a folder's name, as a study may use it."""
    return re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9]+", "_", path.name))[:30]


def _encoders(models: dict[str, str]) -> dict[str, Encoder]:
    """Those of the models. The first also judges for a model that reads pictures."""
    own = []
    for model in map(Path, models.values()):
        kind = kind_of(model)
        if kind.name not in ("clipcap", "pretrained") and not hasattr(kind, "learn"):
            raise CaptionlabError(f"{model} cannot be fused: a model of the kind {kind.name} cannot go on learning.")
        if kind.reads == "vectors":
            own.append(Encoder(**read_config(model)["encoder"]).pooled())
    return {f"clip{number + 1 if number else ''}": each for number, each in enumerate(dict.fromkeys(own or [CLIP]))}


def _test_sets(tests: list[Found], known: dict[str, Found], lineage: Lineage) -> dict[str, dict[str, Any]]:
    datasets: dict[str, dict[str, Any]] = {}
    for found in tests:
        count, left_out = lineage.testable(found)
        # Where the same pictures are also a model's own ground, and nothing else parts them, a tenth is for the test.
        shared = any(found.settings == own.settings for own in known.values())
        size = tenth(count, 1000) if shared and not left_out and not found.split("test") else count
        name = f"{name_from(found.folder)}_test"
        name += str(len(datasets) + 1) * (name in datasets or name in known)
        datasets[name] = found.settings | {"only": "test", "test": size} | lineage.settings()
    return datasets


def fusing_study(models: dict[str, str], pool: Found, known: dict[str, Found], tests: list[Found]) -> dict[str, Any]:
    encoders, usual = _encoders(models), TunedGame()
    pretrained = [name for name, model in models.items() if kind_of(Path(model)).name == "pretrained"]
    size = min(len(pool.table), POOL["pictures" if pretrained else "vectors"])
    if size < 4:
        raise CaptionlabError(f"The pool needs at least four pictures, and {pool.folder} has {size}.")
    tested = _test_sets(tests, known, Lineage(models.values()))
    own = {name: min(len(found.split("train")), KNOWN) for name, found in known.items()}
    pool_name = next(name for name in ("pool", "pool_images", "shared_pool") if name not in models)
    datasets = {pool_name: pool.settings | {"only": "game", "game": size}}
    datasets |= {name: found.settings | {"only": "pretrain", "pretrain": own[name]} for name, found in known.items()}

    common = size + sum(dataset["test"] for dataset in tested.values())
    encoding = sum((common + sum(own.values())) * encoder_pace(encoder, pool) for encoder in encoders.values())
    for name in pretrained:
        pace = PretrainedPace.of(models[name], pool)
        encoding += (common + min(own.get(name, 0), usual.picture_buffer)) * pace.encoding
    log.info(
        "Encoding takes %s, less whatever is in the cache. The game is played on %d pictures.", duration(encoding), size
    )
    if not tests:
        log.info("Without --test, nothing will show whether a model got better or worse.")

    systems: dict[str, Any] = {
        name: {"kind": "model", "model": model, "datasets": [name] if name in known else []}
        for name, model in models.items()
    }
    examples = float(np.clip(EXAMPLES // size, usual.examples, 3 * usual.examples))
    systems[METHOD] = {"kind": "mhcg_tuned", "needs": list(models), "examples": examples}
    systems[METHOD] |= BESIDE_PRETRAINED if pretrained else {}
    return {
        "name": "fuse",
        "encoders": {name: encoder.model_dump(exclude={"grid", "depths"}) for name, encoder in encoders.items()},
        "datasets": datasets | tested,
        "systems": systems,
    }
