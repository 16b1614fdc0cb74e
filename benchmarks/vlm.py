"""SmolVLM on COCO's photographs. Both sides start from the same LoRA, and from the pictures' files."""

import os
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import peft
import pyarrow as pa
import torch

from benchmarks import plain, stock_vlm
from benchmarks.encoding import read_captions, text_encoder
from benchmarks.fusion import random_vectors
from benchmarks.measure import MADE, Work
from captionlab import score
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.pretraining import new_agent, train_decoder
from captionlab.captioners.clipcap.settings import Adapter
from captionlab.captioners.pretrained.learner import PretrainedLearner
from captionlab.captioners.pretrained.settings import FineTuning
from captionlab.config import Sampling
from captionlab.data.album import Pictures, Place
from captionlab.data.manifest import Pairs
from captionlab.files import atomic, read_json
from captionlab.methods.game.der import DarkReplay
from captionlab.methods.game.loop import Match, Parts
from captionlab.methods.game.picture_agent import PictureDecoder
from captionlab.methods.game.player import Participant, Player
from captionlab.methods.game.proposers import TakingTurns
from captionlab.packing import packed
from captionlab.pipeline.settings import load_study
from captionlab.training.loop import fit, mean_loss

SMOLVLM, LORA, COMPACT = "HuggingFaceTB/SmolVLM-256M-Instruct", MADE / "lora", MADE / "compact"
PRESET, GREEDY = load_study([Path("workflow/presets/vlm.yaml")]), Sampling(temperature=0)
CAPTIONED, POOL, VALIDATION = 64, PRESET.game.batch_size, 8  # Pictures.
COLD_CACHE = TemporaryDirectory()


def _photographs(data: Path, split: str, count: int) -> tuple[Pictures, list[list[str]]]:
    """The first of a split that have five captions."""
    images = read_json(data / "coco/dataset_coco.json")["images"]
    chosen = [image for image in images if image["split"] == split and len(image["sentences"]) >= 5][:count]
    files = [data / "coco" / image["filepath"] / image["filename"] for image in chosen]
    places = [Place(f.parent, f.name, 0, f.stat().st_size, sha256(f.read_bytes()).digest()) for f in files]
    return Pictures(places), [[" ".join(s["raw"].split()) for s in image["sentences"][:5]] for image in chosen]


def _files(pictures: Pictures) -> list[Path]:
    return [place.folder / place.file for place in pictures.places]


def prepare(data: Path) -> None:
    """An untrained LoRA, and a compact agent with just enough training that its captions end."""
    if not LORA.exists():
        torch.manual_seed(0)
        (model := PretrainedLearner(SMOLVLM)).make_trainable()
        with atomic(LORA) as folder:
            model.save(folder)
    if not COMPACT.exists():
        train, settings = Pairs(np.arange(480), pa.array(read_captions(data, 480))), PRESET.agents["aerial"]
        agent = new_agent(settings, PRESET.encoders["clip"], 512, train, seed=0)
        train_decoder(agent, random_vectors(480), train, train.sample(8, 0), seed=0)
        with atomic(COMPACT) as folder:
            agent.save(folder)


def _ours(model: str | Path, cache: str | Path = COLD_CACHE.name) -> PretrainedLearner:
    os.environ["CAPTIONLAB_CACHE"] = str(cache)
    loaded = PretrainedLearner(model)
    loaded.sights.folder  # noqa: B018 (Its probe is part of loading.)
    return loaded


def _loss(trained: Any, pictures: Pictures, captions: list[list[str]]) -> float:
    """A token's, under either side's adapter."""
    model = _ours(LORA, MADE / "cache")
    peft.set_peft_model_state_dict(model.adapters[0], peft.get_peft_model_state_dict(trained))
    examples, loss = model.objective(pictures, captions)
    return mean_loss(model, loss, examples, len(pictures))


def _training(data: Path, ours: bool, count: int, each: int, epochs: int) -> Work:
    """A step has two pictures' worth of captions. The output is the validation loss."""
    pictures, all_captions = _photographs(data, "train", count)
    captions, validation = [own[:each] for own in all_captions], _photographs(data, "val", VALIDATION)
    settings = FineTuning(epochs=epochs, batch_size=2, warmup=0)
    if not ours:
        stock, files = stock_vlm.StockModel(SMOLVLM, LORA), [*[file] * each for file in _files(pictures)]
        stock_vlm.SFTTrainer, stock_vlm.Dataset  # noqa: B018 (Imports are not timed.)
        return Work(
            lambda: stock.train(files, [*own for own in captions], settings.changed(batch_size=2 * each)),
            lambda _: _loss(stock.network, *validation),
        )
    (model := _ours(LORA)).make_trainable()

    def train() -> None:
        examples, loss = model.objective(pictures, captions)
        with packed(model):
            fit(model, loss, examples, settings, label="decoder", seed=0)

    return Work(train, lambda _: _loss(model.adapters[0], *validation))


def vlm_train(data: Path, ours: bool) -> Work:
    return _training(data, ours, count=4, each=5, epochs=2)


def vlm_train_one(data: Path, ours: bool) -> Work:
    return _training(data, ours, count=6, each=1, epochs=3)


def vlm_caption(data: Path, ours: bool) -> Work:
    """Greedy. The output is CIDEr."""
    pictures, references = _photographs(data, "val", CAPTIONED)
    model: Any = _ours(SMOLVLM) if ours else stock_vlm.StockModel(SMOLVLM)

    def cider(said: list[str]) -> float:
        scores = score({"one": dict(enumerate(said))}, dict(enumerate(references)), metrics=["cider"])
        return scores.values()["one"]["cider"]

    return Work(lambda: model.caption(pictures, GREEDY) if ours else model.caption(_files(pictures)), cider)


class StockPlayer(DarkReplay):
    """SmolVLM's turn in a plain loop: `generate`, and `SFTTrainer` on its held captions and as many replayed."""

    def __init__(self, player: Player, settings: Any, seed: int) -> None:
        super().__init__(player, settings, seed)
        self.stock, self.files = stock_vlm.StockModel(SMOLVLM, LORA), _files(player.pictures)
        self.agent_state.propose = lambda: self.stock.caption(self.files[:POOL])
        stock_vlm.SFTTrainer, stock_vlm.Dataset  # noqa: B018 (Imports are not timed.)

    def update_decoder(self, seed: int) -> float:
        drawn, player = self._draw(POOL), self.player
        files = self.files[:POOL] + [self.files[POOL + i] for i in drawn]
        training = self._training(self.settings.decoder_lr)
        training = training.changed(epochs=self.settings.picture_epochs, batch_size=2 * training.batch_size)
        self.stock.train(files, player.held + [player.memory_captions[i] for i in drawn], training)
        return 0.0


def vlm_round(data: Path, ours: bool) -> Work:
    """`vlm`'s published game. So that both sides learn alike, it is greedy, accepts all, and has one pair to replay at
    the full weight. The first captions are its lead-in. The output is SmolVLM's loss on the captions that it took.
    """
    settings = PRESET.game.changed(sampling=GREEDY, der_beta=1.0)
    (pool, _), (remembered, (own,)) = _photographs(data, "val", POOL), _photographs(data, "train", 1)
    model, encode, memory = _ours(LORA), text_encoder(ours), (random_vectors(1).repeat(2, 0), own[:1] * 2)
    decoder: Any = PictureDecoder(model, pool + (remembered := remembered + remembered))
    agent = Agent(PRESET.encoders["clip"], 512, Adapter(), decoder).to(model.network.device)
    compact = Agent.load(COMPACT) if ours else plain.stock_agent(COMPACT)
    both = {  # The first speaks before it has learnt, and so says the same on both sides.
        "compact": Participant(compact, encode, random_vectors(POOL), memory),
        "smolvlm": Participant(agent, encode, random_vectors(POOL), memory, pictures=(pool, remembered)),
    }

    def learner(player: Player, *rest: Any) -> DarkReplay:
        return (DarkReplay if ours else StockPlayer if player.pictures else plain.Learner)(player, *rest)

    match = Match(both, Parts(TakingTurns, "none", learner), settings, 0)

    def first_captions() -> None:
        match.proposer.start()
        if ours:
            model.sights.encode(remembered)

    def loss(_: None) -> float:
        trained = model.adapters[0] if ours else match.learners["smolvlm"].stock.network
        return _loss(trained, pool, [[held] for held in match.players["smolvlm"].held])

    return Work(lambda: match.play_round(1), loss, lead_in=first_captions)
