"""The game's costly steps, on a GPT-2 ClipCap. Captions are COCO's; image vectors are random."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import open_clip
import pyarrow as pa
import torch

from benchmarks import plain
from benchmarks.measure import Work
from captionlab import config
from captionlab.data.annotations import read_entries
from captionlab.data.manifest import Pairs
from captionlab.encoders.clip import Clip
from captionlab.files import atomic
from captionlab.fusion.agent import Agent
from captionlab.fusion.clipcap import IGNORED, caption_loss
from captionlab.fusion.game import Match
from captionlab.fusion.player import Player
from captionlab.fusion.pretraining import new_agent, train_decoder

AGENT, CLIP, IMAGES = Path(".captionlab/benchmarks/agent"), ("ViT-B-32-quickgelu", "openai"), 24


def _captions(data: Path, count: int, start: int = 0) -> list[str]:
    return [entry.captions[0] for entry in read_entries(data / "scores/thumb/references.json")[start : start + count]]


def _vectors(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((count, 512), np.float32)


def train_agent(data: Path) -> None:
    """Just enough training that captions end at natural lengths."""
    if not AGENT.exists():
        train = Pairs(np.arange(480), pa.array(_captions(data, 480)))
        settings = config.Agent(encoder="clip", decoder=config.Decoder(epochs=1, batch_size=8, lr=1e-4))
        agent = new_agent(settings, config.Encoder(pretrained="openai"), 512, train, seed=0)
        train_decoder(agent, _vectors(480), train, train.sample(8, 0), seed=0)
        with atomic(AGENT) as folder:
            agent.save(folder)


def decode(data: Path, ours: bool) -> Work:
    """The two sides draw differently, so they are compared on greedy captions."""
    agent = Agent.load(AGENT) if ours else plain.stock_agent(AGENT)
    z = agent.perceive(_vectors(100))
    generate = agent.decoder.generate if ours else lambda *args: plain.generate(agent.decoder, *args)
    torch.manual_seed(0)
    return Work(
        lambda: generate(z, config.Sampling()),
        lambda _: agent.decoder.tokenize(generate(z[:4], config.Sampling(temperature=0))).tolist(),
    )


def _player(data: Path, ours: bool, settings: config.Game, encode: Callable, seed: int = 0) -> Player:
    torch.manual_seed(seed)
    kind, agent = (Player, Agent.load(AGENT)) if ours else (plain.Player, plain.stock_agent(AGENT))
    for module in agent.modules():  # Its noise would hide whether the two sides learn alike.
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return kind(agent, encode, _vectors(IMAGES, seed), (_vectors(IMAGES, 9), _captions(data, IMAGES)), settings)


@torch.no_grad()
def _learnt(player: Player) -> float:
    """How far the held captions' loss, a token, has fallen below the pretrained agent's."""
    tokens = player.agent.decoder.tokenize(player.captions)
    before, now = (caption_loss(a.decoder(player.z, tokens), tokens) for a in (player.pretrained, player.agent.eval()))
    return float((before - now).sum() / (tokens != IGNORED).sum())


def update(data: Path, ours: bool) -> Work:
    player = _player(data, ours, config.Game(epochs=1), encode=list)
    player.captions = _captions(data, IMAGES, 476)
    return Work(lambda: player.update_decoder(seed=0), lambda _: _learnt(player))


def game_round(data: Path, ours: bool) -> Work:
    settings, encode = config.Game(rounds=1), _text_encoder(ours)
    players = {name: _player(data, ours, settings, encode, seed) for seed, name in enumerate("ab")}
    match = Match(players, "mhcg", settings, np.arange(2), seed=0)
    # Each buffer sample has its image's features, its latent and its caption's vector. The peer's has logits too.
    stored = sum(3 * p.buffer_z.nbytes + getattr(p, "stored", torch.empty(0)).nbytes for p in players.values())
    rest = stored // IMAGES * (settings.buffer - IMAGES)
    return Work(match.play, lambda _: np.mean([_learnt(player) for player in players.values()]), unbuilt_bytes=rest)


def _text_encoder(ours: bool) -> Callable:
    if ours:
        return Clip(*CLIP).texts
    model, tokenize = open_clip.create_model(*CLIP).eval(), open_clip.get_tokenizer(CLIP[0])
    encode = torch.no_grad()(model.encode_text)
    return lambda texts: torch.cat([encode(part, normalize=True) for part in tokenize(list(texts)).split(64)]).numpy()


def clip_text(data: Path, ours: bool) -> Work:
    encode, captions = _text_encoder(ours), _captions(data, 400)
    return Work(lambda: encode(captions))
