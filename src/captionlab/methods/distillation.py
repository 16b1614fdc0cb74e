"""Distillation: an agent matches the next-token distributions of frozen teachers, on all that the tuned game hears."""

from collections.abc import Iterator
from functools import partial
from typing import Any

lazy import numpy as np
lazy import pyarrow as pa
lazy import torch
lazy import torch.nn.functional as F
lazy from torch import Tensor

from captionlab.methods.game.settings import TunedGame
from captionlab.methods.method import Method
from captionlab.registry import register
lazy from captionlab import runtime
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.clipcap.decoder import IGNORED, ClipCap
lazy from captionlab.captioners.clipcap.learner import AgentLearner, one_pass
lazy from captionlab.captioners.clipcap.pretraining import captioned
lazy from captionlab.captioners.task import Task
lazy from captionlab.data.manifest import Pairs
lazy from captionlab.methods.game.player import Participant, Player
lazy from captionlab.methods.game.proposers import Mixture, Turn
lazy from captionlab.methods.game.seating import seat
lazy from captionlab.methods.game.stories import story_examples
lazy from captionlab.tensors import evenly, sum_by_row
lazy from captionlab.training.checkpoints import Checkpoint
lazy from captionlab.training.loop import Batch, Examples, fit

REPLAYED = -1


def distillation_loss(student: ClipCap, teachers: list[Agent], batch: Batch) -> Tensor:
    """Cross-entropy [B] with the distribution of each row's `teacher`, or with the row's own tokens if REPLAYED."""
    z, tokens, real = batch["z"], batch["tokens"], batch["tokens"] != IGNORED
    logits, source = student(z, tokens).float(), batch["teacher"][:, None].expand_as(real)[real]
    losses = F.cross_entropy(logits, tokens[real], reduction="none")
    for k, teacher in enumerate(teachers):
        if (rows := batch["teacher"] == k).any():
            with torch.no_grad():
                perceived = teacher.adapters.image(batch["image"][rows]).mean
                target = teacher.decoder(perceived, tokens[rows]).float().softmax(1)
            losses = losses.masked_scatter(source == k, F.cross_entropy(logits[source == k], target, reduction="none"))
    return batch["weight"] * sum_by_row(losses, real)


def _lessons(turn: Turn, settings: TunedGame) -> Iterator[tuple[np.ndarray, list[str], int]]:
    """Images, their captions and their teacher's number, in the tuned game's shares."""
    player, total = turn.listener, settings.examples * len(turn.listener.pool)
    of_pool = total * (1 - settings.story_share - settings.replay) / (settings.proposals * len(player.pool))
    for teacher, (name, (said, places)) in enumerate(turn.spoken.items()):
        if said:
            drawn = evenly(len(said), round(of_pool * len(said)))
            yield player.images(places[drawn]), [said[i] for i in drawn], teacher
        if (stories := turn.stories.get(name)) and len(said) > 1:
            count, vectors = round(total * settings.story_share / len(turn.stories)), player.text_vectors(stories)
            yield *story_examples(player, stories, vectors, (said, places), count, settings.story_noise), teacher
    drawn = evenly(len(player.memory), round(total * settings.replay))
    yield player.memory[drawn].numpy(), [player.memory_captions[i] for i in drawn], REPLAYED


def _examples(student: Agent, turn: Turn, settings: TunedGame) -> Examples:
    images, captions, teachers = zip(*_lessons(turn, settings), strict=True)
    sources = torch.tensor(teachers).repeat_interleave(torch.tensor([len(own) for own in captions]))
    pairs = Pairs(np.arange(len(sources)), pa.array([*own for own in captions]))
    every = captioned(student, vectors := np.concatenate(images), pairs)

    def collate(index: np.ndarray) -> Batch:
        return every.collate(index) | {"teacher": sources[index], "image": torch.from_numpy(vectors[index])}

    return Examples(every.count, collate, every.lengths)


def distil(
    students: list[Agent], teachers: dict[str, Participant], game: TunedGame, seed: int, checkpoints: list[Checkpoint]
) -> None:
    """Each student starts as the teacher in its place, and hears at once what all rounds of the `game` would say."""
    budget = {key: game.rounds * getattr(game, key) for key in ("proposals", "stories", "examples")}
    settings = game.changed(rounds=1, **budget)
    runtime.seed(seed, "distillation")
    players = {name: Player(name, own, settings.sampling) for name, own in teachers.items()}
    frozen = [own.captioner for own in teachers.values()]
    turns = Mixture(players, settings, seed).turns(1)
    for student, turn, checkpoint in zip(students, turns, checkpoints, strict=True):
        runtime.seed(seed, "distillation", turn.listener.name)
        loss, examples = partial(distillation_loss, student.decoder, frozen), _examples(student, turn, settings)
        training = one_pass(student, settings.lr)
        fit(student.decoder, loss, examples, training, label="distilling", seed=seed, checkpoint=checkpoint)


@register("distillation")
class Distillation(Method):
    rank = 60
    Settings = TunedGame
    starts_from = "twins"
    one_encoder = True

    @classmethod
    def settings_in(cls, study: Any) -> TunedGame:
        tuned: TunedGame = study.fusion.tuned
        replay = study.fusion.distillation_replay
        return tuned if replay is None else tuned.changed(replay=replay)

    @classmethod
    def fuse(cls, tasks: list[Task]) -> list[AgentLearner]:
        settings, seed = tasks[0].settings, tasks[0].seed
        runtime.seed(seed, "lora")
        students = [AgentLearner(task.needs[0], settings.lr, settings.lora_rank) for task in tasks]
        teachers = seat(tasks, [Agent.load(task.needs[0]) for task in tasks], settings.pool)
        checkpoints = [task.checkpoint(str(task.agent)) for task in tasks]
        distil([student.agent for student in students], teachers, settings, seed, checkpoints)
        return students
