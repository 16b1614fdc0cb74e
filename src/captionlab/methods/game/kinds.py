"""The games, each a choice of parts for the one loop."""

from typing import Any, ClassVar

lazy import pandas as pd

from captionlab.captioners.protocol import Kind, load_model
from captionlab.errors import CaptionlabError
from captionlab.methods.game.judges import JUDGES
from captionlab.methods.game.settings import Game, TunedGame
from captionlab.methods.method import Method
from captionlab.modelfiles import read_config
from captionlab.registry import register
lazy from captionlab import runtime
lazy from captionlab.captioners.clipcap.learner import AgentLearner
lazy from captionlab.captioners.clipcap.lora import merge_lora
lazy from captionlab.captioners.expected_cider import WRITER, ExpectedCider
lazy from captionlab.captioners.task import Task
lazy from captionlab.methods.game.der import DarkReplay, DecoderOnly
lazy from captionlab.methods.game.drawing import LearningToDraw
lazy from captionlab.methods.game.learners import Replay
lazy from captionlab.methods.game.loop import Match, Parts
lazy from captionlab.methods.game.monitor import Monitor
lazy from captionlab.methods.game.picture_agent import as_agent
lazy from captionlab.methods.game.proposers import FrozenPartners, Mixture, NoPartner, PartnersOnly, TakingTurns
lazy from captionlab.methods.game.seating import seat
lazy from captionlab.methods.pool import Pool, pixels_of
lazy from captionlab.training.checkpoints import Checkpoint


def _note_game(captioners: list[Any], tasks: list[Task], method: str) -> None:
    """For the card of a model that has one."""
    for captioner, task in zip(captioners, tasks, strict=True):
        if hasattr(captioner, "notes"):
            partners = ", ".join(str(other.agent) for other in tasks if other is not task)
            captioner.notes = [*captioner.notes, f"Fused with {partners} by `{method}`, through uncaptioned pictures."]


def _as_learner(task: Task) -> Any:
    runtime.seed(task.seed, "lora", task.agent)
    folder, learning = task.needs[0], (task.settings.lr, task.settings.lora_rank)
    if read_config(folder)["kind"] == "agent":
        return AgentLearner(folder, *learning)
    model = load_model(folder)
    if getattr(model, "patches", False):
        raise CaptionlabError(f"{task.agent} cannot play: it reads `patches`, and a game has only pooled vectors.")
    if isinstance(model, ExpectedCider) and model.writer:
        model.writer = AgentLearner(folder / WRITER, *learning)
    if hasattr(model, "make_trainable"):  # Before a checkpoint's weights are restored.
        model.make_trainable()
    return model


def _heard_from_partners(match: Match, name: str) -> tuple[Any, list[str]]:
    """The images on which a player heeded its partners most, with every caption that it has held for them."""
    player, learner = match.players[name], match.learners[name]
    assert isinstance(match.proposer, Mixture) and isinstance(learner, Replay)
    places = (match.proposer.own_weight(player) <= 0.5).nonzero()[:, 0]
    return player.images(places.repeat(len(learner.states))), [state[i] for state in learner.states for i in places]


@register("mhcg")
class PublishedGame(Method):
    Settings = Game
    rival = False
    records: ClassVar[tuple[str, ...]] = ("history", "likelihoods", "turns")

    @classmethod
    def parts(cls, settings: Game) -> Parts:
        return Parts(TakingTurns, settings.judge, LearningToDraw if settings.image_decoder_lr else DarkReplay)

    @classmethod
    def settings_in(cls, study: Any) -> Game:
        game: Game = study.game
        return game

    @classmethod
    def check_needs(cls, settings: Game, needs: list[type[Kind]]) -> None:
        if others := [kind.name for kind in needs if kind.name not in ("clipcap", "pretrained")]:
            raise ValueError(f"the paper's game needs agents of the kinds clipcap or pretrained, not {others[0]}")

    @classmethod
    def uses(cls, settings: Game) -> list[type]:
        return [JUDGES[settings.judge]]

    @classmethod
    def fuse(cls, tasks: list[Task]) -> list[Any]:
        first, agents = tasks[0], [load_model(task.needs[0]) for task in tasks]
        pool, settings = Pool(first.pool_data), first.settings
        monitor = Monitor(pool.sample(settings.monitored), first.seed, judged="turns" in cls.records)
        participants = seat(tasks, agents)
        for task, own in zip(tasks, participants.values(), strict=True):
            if own.pictures:
                own.captioner = as_agent(own, task)
        if settings.image_decoder_lr:
            for task, own in zip(tasks, participants.values(), strict=True):
                own.pixels = pixels_of(task, settings.buffer, own.captioner.image_decoder.settings.side)
        match = Match(participants, cls.parts(settings), settings, first.seed, monitor)
        first.records["history"] = match.play(first.checkpoint("game"))
        for name, rows in monitor.records.items():
            first.records[name] = pd.DataFrame([row | {"image": pool.ids[row["image"]]} for row in rows])
        for own in participants.values():
            if not own.pictures:
                merge_lora(own.captioner)
        _note_game(agents, tasks, cls.name)
        return agents


@register("finetune")
class FineTune(PublishedGame):
    """The paper's baseline: each agent learns every caption of its frozen partner, with the judge `none`."""

    records = ("history", "likelihoods")

    @classmethod
    def parts(cls, settings: Game) -> Parts:
        return Parts(FrozenPartners, settings.judge, DecoderOnly)

    @classmethod
    def settings_in(cls, study: Any) -> Game:
        return super().settings_in(study).changed(judge="none", judge_temperature=1, image_decoder_lr=None)

    @classmethod
    def check(cls, settings: Game, sampling: Any, has_patches: bool) -> None:
        if settings.image_decoder_lr:
            raise ValueError("finetune updates only the text decoder, and takes no `image_decoder_lr`")


@register("mhcg_psi")
class LearningToSee(PublishedGame):
    """The image adapter ψ learns too, at φ's rate unless it has its own."""

    rank = 40
    rival = True

    @classmethod
    def settings_in(cls, study: Any) -> Game:
        game = super().settings_in(study)
        return game.changed(image_adapter_lr=game.image_adapter_lr or game.adapter_lr)


@register("mhcg_tuned")
class Tuned(Method):
    rank = 10
    Settings = TunedGame
    records = ("history",)

    @classmethod
    def parts(cls, settings: TunedGame) -> Parts:
        return Parts(Mixture, settings.judge, Replay)

    @classmethod
    def settings_in(cls, study: Any) -> TunedGame:
        tuned: TunedGame = study.fusion.tuned
        return tuned

    @classmethod
    def uses(cls, settings: TunedGame) -> list[type]:
        return [JUDGES[settings.judge]]

    @classmethod
    def fuse(cls, tasks: list[Task]) -> list[Any]:
        first, models = tasks[0], [_as_learner(task) for task in tasks]
        players = [(isinstance(model, ExpectedCider) and model.writer) or model for model in models]
        match = Match(seat(tasks, players, first.settings.pool), cls.parts(first.settings), first.settings, first.seed)
        first.records["history"] = match.play(Checkpoint(first.scratch / "game", 0))
        for name, model, player in zip(match.players, models, players, strict=True):
            if player is not model:
                model.learn(*_heard_from_partners(match, name))
        _note_game(models, tasks, cls.name)
        return models


@register("accept_all")
class AcceptAll(Tuned):
    """Only partners speak, with the judge `none`."""

    rank = 20

    @classmethod
    def parts(cls, settings: TunedGame) -> Parts:
        return Parts(PartnersOnly, settings.judge, Replay)

    @classmethod
    def settings_in(cls, study: Any) -> TunedGame:
        return super().settings_in(study).changed(judge="none")


@register("alone")
class Alone(Tuned):
    rank = 30

    @classmethod
    def parts(cls, settings: TunedGame) -> Parts:
        return Parts(NoPartner, settings.judge, Replay)
