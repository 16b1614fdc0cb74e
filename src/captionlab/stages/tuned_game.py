"""Play the tuned game, one of its controls or an ablation, from the pretrained agents."""

from functools import cache

from captionlab import runtime
from captionlab.checkpoints import Checkpoint
from captionlab.config import Played, TunedGame
from captionlab.encoders.clip import Clip
from captionlab.fusion.pool import Pool
from captionlab.fusion.tuned.game import TunedMatch
from captionlab.fusion.tuned.learner import AgentLearner
from captionlab.fusion.tuned.seat import Participant
from captionlab.pipeline.job import Job


def run(job: Job, method: Played, agents: list[str], settings: TunedGame, seed: int) -> None:
    pool, clip = Pool(agents, job.inputs["manifests"]), cache(Clip)
    learners, participants = [], {}
    for name, folder in zip(agents, job.inputs["pretrained"], strict=True):
        runtime.seed(seed, "lora", name)
        learners.append(learner := AgentLearner(folder, settings.lr, settings.lora_rank))
        participants[name] = Participant(
            learner,
            clip(learner.agent.encoder.model, str(learner.agent.encoder.pretrained)).texts,
            pool.features(job.inputs[f"pool_{name}"], settings.pool),
            pool.memory(name, job.inputs[f"own_{name}"], settings.buffer, seed),
        )
    TunedMatch(participants, method, settings, seed).play(Checkpoint(job.scratch / "game", 0))
    for learner, folder in zip(learners, job.outputs["models"], strict=True):
        learner.save(folder)
