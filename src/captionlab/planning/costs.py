"""About what each job costs. It lies apart from the jobs, so that a better estimate reruns none of them."""

import math
from dataclasses import dataclass
from functools import singledispatchmethod
from typing import Any

from captionlab.captioners.protocol import KINDS, System
from captionlab.jobs.agreement import Agreement
from captionlab.jobs.caption import Caption
from captionlab.jobs.features import CaptionFeatures, ImageFeatures
from captionlab.jobs.job import Job
from captionlab.jobs.layout import Layout
from captionlab.jobs.score import Score
from captionlab.jobs.sweep import Sweep
from captionlab.jobs.train import Train
from captionlab.methods.game.settings import Game, TunedGame
from captionlab.planning.networks import TEXT, TOKENS, Network, network_of, tower
from captionlab.planning.sizes import Size

LEARNING, LORA, DECODING = 3, 2.3, 2  # Each as so many forward passes. Decoding multiplies small matrices slowly.
BASE_MEMORY, CLIP_MEMORY, WIDTH = 1.2e9, 0.9e9, 512
BERTSCORE = {"base": 85e6, "large": 215e6, "xlarge": 600e6}  # The weights of the layers that are run.
SIGLIP_PICTURE, SIGLIP_CAPTION = 2 * 86e6 * 196, 2 * 85e6 * 64
SWEPT = 12  # About so many samplings of the validation images.


@dataclass
class Cost:
    operations: float = 0
    memory: float = 0.3e9  # Bytes, as is the next.
    disk: float = 0
    efficiency: float = 0.85  # The share of the best matrix product that the job reaches.


def _efficiency(networks: list[Network]) -> float:
    """Compact models multiply smaller matrices."""
    return Cost.efficiency if max(own.weights for own in networks) > 2e7 else 0.6


class Unknown(Exception):
    """The job runs a plug-in's code, or reads a dataset whose size cannot be told yet."""


@dataclass
class Costs:
    layout: Layout
    sizes: dict[str, Size | None]

    def _size(self, dataset: str) -> Size:
        if size := self.sizes[dataset]:
            return size
        raise Unknown

    def _images(self, datasets: tuple[str, ...], *roles: str) -> int:
        return sum(self._size(name).images[role] for name in datasets for role in roles)

    def _pairs(self, datasets: tuple[str, ...], *roles: str) -> float:
        return sum(self._size(name).pairs(*roles) for name in datasets)

    def _network(self, system: System) -> Network:
        if network := network_of(system, self.layout.study.every_system):
            return network
        raise Unknown

    @singledispatchmethod
    def of(self, job: Job) -> Cost:
        return Cost()

    @of.register
    def _(self, job: ImageFeatures) -> Cost:
        encoder, part, shards = job.settings()
        images = self._images((job.dataset,), *["test", "val", "game"] if part == "held" else ["pretrain"]) / shards
        if not encoder:
            return Cost(disk=2 * WIDTH * images)
        own = tower(encoder)  # The shared cache holds a copy.
        disk = 4 * WIDTH * (1 + encoder.patches) * images
        return Cost(images * encoder.views * own.picture, BASE_MEMORY + 4 * own.weights, disk)

    @of.register
    def _(self, job: CaptionFeatures) -> Cost:
        captions = sum(min(self._pairs((job.dataset,), role), job.pairs or math.inf) for role in ("pretrain", "val"))
        return Cost(captions * TEXT, BASE_MEMORY + CLIP_MEMORY, 4 * WIDTH * captions)

    def _game(self, system: System, network: Network) -> float:
        """One agent's part."""
        game: Any = system.settings
        pool = self._images(system.pooled, "game") * getattr(game, "pool", 1)
        remembered, encoded = min(self._pairs(system.datasets, "pretrain"), game.buffer), TEXT * (game.judge != "none")
        speaking = DECODING * network.caption + encoded
        if isinstance(game, Game):
            epochs = game.picture_epochs if network.picture and game.picture_epochs else game.epochs
            each_round = game.proposals * speaking + 3 * epochs * LORA * network.caption
            return float(game.rounds * pool * each_round + remembered * (encoded + network.caption))
        examples = game.picture_examples if network.picture else game.examples
        return float(
            game.rounds
            * pool
            * ((game.proposals + game.stories) * speaking / 2 + examples * LEARNING * network.caption)
        )

    def _training(self, system: System, network: Network) -> float:
        settings = system.settings
        if isinstance(settings, Game | TunedGame):
            return self._game(system, network) + self._images(system.pooled, "game") * network.picture
        training: Any = getattr(settings, "decoder", settings)
        if not hasattr(training, "epochs"):
            return 0
        epochs = system.settings.model_dump()["epochs"] if system.kind == "shared_start" else training.epochs
        pairs, batch, most = (
            self._pairs(system.datasets, "pretrain"),
            training.batch_size,
            training.max_steps or math.inf,
        )
        if not network.picture:
            return float(min(epochs * pairs, batch * most) * LEARNING * network.caption)
        pictures = min(every := self._images(system.datasets, "pretrain"), training.pictures or math.inf)
        return float(
            pictures * network.picture + min(epochs * pictures, batch * most) * pairs / every * LORA * network.caption
        )

    @of.register
    def _(self, job: Train) -> Cost:
        networks = list(map(self._network, job.systems))
        operations = sum(map(self._training, job.systems, networks, strict=True))
        memory = sum((5 if own.picture else 20) * own.weights for own in networks)
        stored = sum((0.1 if own.picture else 4) * own.weights for own in networks)
        return Cost(
            operations, BASE_MEMORY + memory + CLIP_MEMORY * hasattr(job.kind, "fuse"), stored, _efficiency(networks)
        )

    def _sampling(self, system: System, split: str) -> float:
        network, own = self._network(system), system.sampling.model_dump()
        passes = own.get("beams", 1) * (own.get("candidates") or own.get("samples", 1)) * own.get("steps", DECODING)
        passes *= 1 + LEARNING * own.get("updates", 0) * (system.kind == "classifier")
        decoders = 1 if KINDS[system.kind].stores_model() else max(1, len(system.needs))
        return float(self._images(system.tested, split) * decoders * passes * network.caption)

    @of.register
    def _(self, job: Caption) -> Cost:
        first_sight = [
            own for own in job.systems if not own.needs
        ]  # Those made from it find its pictures in the cache.
        operations = sum(self._sampling(own, job.split) for own in job.systems)
        operations += sum(self._images(own.tested, job.split) * self._network(own).picture for own in first_sight)
        networks = list(map(self._network, job.systems))
        return Cost(operations, BASE_MEMORY + 5 * max(own.weights for own in networks), 0, _efficiency(networks))

    @of.register
    def _(self, job: Sweep) -> Cost:
        once = job.system.sampling.model_dump()
        return Cost(SWEPT * self._sampling(job.system, "val") * 2 / (once.get("candidates") or 2), BASE_MEMORY)

    def _bertscore(self, metrics: dict[str, Any], texts: float) -> Cost:
        model = metrics["bertscore"].bertscore_model
        weights = BERTSCORE[next((size for size in ("xlarge", "large") if size in model), "base")]
        return Cost(2 * weights * TOKENS * texts, BASE_MEMORY + CLIP_MEMORY + 6 * weights)

    @of.register
    def _(self, job: Score) -> Cost:
        captions = len(job.systems) * self._images(job.datasets, job.split)
        cost = Cost(memory=BASE_MEMORY + CLIP_MEMORY * job.runs_network)
        if "bertscore" in job.metrics:
            cost = self._bertscore(job.metrics, captions + self._pairs(job.datasets, job.split))
        cost.operations += captions * TEXT * ("clip_s" in job.metrics)
        if "siglip_s" in job.metrics:  # The pictures are encoded once, by the first job.
            pictures = self._images(
                tuple(name for name in job.datasets if not job.study.datasets[name].encoder), job.split
            )
            is_first = not job.systems[0].needs and job.seed == job.study.seeds[0]
            cost.operations += pictures * (len(job.systems) * SIGLIP_CAPTION + is_first * SIGLIP_PICTURE)
        return cost

    @of.register
    def _(self, job: Agreement) -> Cost:
        return self._bertscore(job.settings()[0], 8 * job.study.game.monitored)
