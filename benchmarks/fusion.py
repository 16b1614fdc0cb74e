"""The game's costly steps, on a GPT-2 ClipCap. Captions are COCO's; image vectors are random."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from benchmarks import plain
from benchmarks.encoding import read_captions, text_encoder
from benchmarks.measure import MADE, Work
from captionlab import config
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import IGNORED, caption_loss
from captionlab.captioners.clipcap.pretraining import new_agent, train_decoder
from captionlab.captioners.clipcap.settings import AgentSettings, Decoder
from captionlab.data.manifest import Pairs
from captionlab.files import atomic
from captionlab.methods.game.der import DarkReplay
from captionlab.methods.game.loop import Match, Parts
from captionlab.methods.game.monitor import Monitor
from captionlab.methods.game.player import Participant, Player
from captionlab.methods.game.proposers import TakingTurns
from captionlab.methods.game.settings import Game

AGENT, IMAGES, POOL = MADE / "agent", 24, 8
CHECKED = 4  # Images in the untimed repeat on which the two sides are compared.


def random_vectors(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((count, 512), np.float32)


def prepare(data: Path) -> None:
    """Just enough training that captions end at natural lengths."""
    if not AGENT.exists():
        train = Pairs(np.arange(480), pa.array(read_captions(data, 480)))
        settings = AgentSettings(decoder=Decoder(epochs=1, batch_size=8, lr=1e-4))
        agent = new_agent(settings, config.Encoder(pretrained="openai"), 512, train, seed=0)
        train_decoder(agent, random_vectors(480), train, train.sample(8, 0), seed=0)
        with atomic(AGENT) as folder:
            agent.save(folder)


def decode(data: Path, ours: bool) -> Work:
    """The two sides draw differently, so they are compared on greedy captions."""
    agent = Agent.load(AGENT) if ours else plain.stock_agent(AGENT)
    z = agent.perceive(random_vectors(100))
    generate = agent.decoder.generate if ours else lambda *args: plain.generate(agent.decoder, *args)
    torch.manual_seed(0)
    return Work(
        lambda: generate(z, config.Sampling()),
        lambda _: agent.decoder.tokenize(generate(z[:4], config.Sampling(temperature=0))).tolist(),
    )


def _participant(data: Path, ours: bool, settings: Game, encode: Callable, images: int, seed: int = 0) -> Participant:
    agent = Agent.load(AGENT) if ours else plain.stock_agent(AGENT)
    if not settings.lora_dropout:
        for module in agent.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
    buffer = min(images, settings.buffer)
    features, captions = random_vectors(buffer, 9), read_captions(data, buffer)
    if buffer == 1:  # A participant needs two pairs. With one pair twice, there is still no choice of replay.
        features, captions = features.repeat(2, 0), captions * 2
    return Participant(agent, encode, random_vectors(images, seed), (features, captions))


def _learner(ours: bool) -> type[DarkReplay]:
    return DarkReplay if ours else plain.Learner


def _quiet(settings: Game) -> Game:
    """The two sides draw differently. Without dropout, sampling or a choice of replay, they must learn alike."""
    return settings.changed(lora_dropout=0, buffer=1, sampling={"temperature": 0})


@torch.no_grad()
def _learnt(player: Player) -> float:
    """How far the held captions' loss, a token, has fallen below the pretrained agent's."""
    state = player.agent_state
    tokens = state.agent.decoder.tokenize(player.held).to(state.z.device)
    before, now = (caption_loss(a.decoder(state.z, tokens), tokens) for a in (state.pretrained, state.agent.eval()))
    return float((before - now).sum() / (tokens != IGNORED).sum())


def update(data: Path, ours: bool) -> Work:
    def holding(settings: Game, images: int) -> DarkReplay:
        player = Player("a", _participant(data, ours, settings, list, images), settings.sampling)
        player.held = read_captions(data, images, 476)
        return _learner(ours)(player, settings, seed=0)

    def check(_: None) -> float:
        quiet = holding(_quiet(settings).changed(epochs=3), CHECKED)
        quiet.update_decoder(seed=0)
        return _learnt(quiet.player)

    learner = holding(settings := Game(epochs=1), IMAGES)
    return Work(lambda: learner.update_decoder(seed=0), check)


def game_round(data: Path, ours: bool) -> Work:
    def seated(settings: Game, images: int) -> Match:
        both = {name: _participant(data, ours, settings, encode, images, seed) for seed, name in enumerate("ab")}
        parts = Parts(TakingTurns, "probvlm", _learner(ours))
        return Match(both, parts, settings, 0, Monitor(np.arange(2), 0, judged=True))

    def check(_: None) -> list[float]:
        for held in (match.players, match.judges, match.learners):
            held.clear()
        quiet = seated(_quiet(settings).changed(epochs=3), CHECKED)
        quiet.play()
        return [_learnt(player) for player in quiet.players.values()]

    settings, encode = Game(rounds=1), text_encoder(ours)
    match = seated(settings, POOL)
    # A buffer sample has its image's features, its latent, its caption's vector, and our states or their logits.
    stored = sum(
        3 * p.buffer_z.nbytes + sum(each.nbytes for each in (p.buffer_states.values() if ours else p.stored))
        for p in match.learners.values()
    )
    return Work(match.play, check, unbuilt_bytes=stored // POOL * (settings.buffer - POOL))
