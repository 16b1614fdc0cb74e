"""Play the game, or fine-tune, from the pretrained agents."""

from functools import cache

import pandas as pd

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import Game
from captionlab.encoders.clip import Clip
from captionlab.fusion.agent import Agent
from captionlab.fusion.game import Match, Method
from captionlab.fusion.lora import merge_lora
from captionlab.fusion.player import Player
from captionlab.fusion.pool import Pool
from captionlab.pipeline.job import Job


def run(job: Job, method: Method, agents: list[str], settings: Game, seed: int) -> None:
    pool, clip = Pool(agents, job.inputs["manifests"], settings.monitored), cache(Clip)
    players = {}
    for name, folder in zip(agents, job.inputs["pretrained"], strict=True):
        agent = Agent.load(folder)
        encode = clip(agent.encoder.model, str(agent.encoder.pretrained)).texts
        buffer = pool.memory(name, job.inputs[f"own_{name}"], settings.buffer, seed)
        runtime.seed(seed, "lora", name)
        players[name] = Player(agent, encode, pool.features(job.inputs[f"pool_{name}"]), buffer, settings)

    match = Match(players, method, settings, pool.monitored, seed)
    match.play(Checkpoint(job.scratch / "game", job.study.compute.checkpoint_seconds))

    for player, folder in zip(players.values(), job.outputs["models"], strict=True):
        merge_lora(player.agent)
        player.agent.save(folder)
    for name, rows in (("likelihoods", match.likelihoods), ("turns", match.turns)):
        if name in job.outputs:
            record = pd.DataFrame(rows).assign(method=method, seed=seed)
            record["image"] = [pool.ids[i] for i in record["image"]]
            record.to_parquet(job.output(name), compression="zstd")
