"""Models and captions to drawings: what each listener makes of its partner's captions, before and after the game."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

lazy import pandas as pd

from captionlab.captioners.protocol import System
from captionlab.errors import CaptionlabError
from captionlab.files import read_json
from captionlab.jobs.job import Job
from captionlab.jobs.layout import seed_suffix
from captionlab.jobs.systems import data_files, open_data
from captionlab.metrics.likeness import likeness
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.data.pixels import read_pixels
lazy from captionlab.encoders.clip import Clip
lazy from captionlab.methods.game.recall import Listening, recall
lazy from captionlab.report.drawing_figure import Sheet, drawings_figure

FIGURE, SPLITS = "drawings.png", ("test", "val")


@dataclass
class Draw(Job):
    before: list[System]  # The pretrained agents.
    after: list[System]  # The same agents after the game.
    seed: int

    runs_network = stored = True

    @property
    def name(self) -> str:
        return f"draw{seed_suffix(self.seed)}"

    @property
    def datasets(self) -> tuple[str, ...]:
        return self.before[0].tested

    def inputs(self) -> list[Path]:
        layout, paths = self.layout, []
        for system in (*self.before, *self.after):
            paths.append(layout.model(system, self.seed))
            for dataset in self.datasets:
                paths += data_files(layout, system.encoder, dataset)
                paths += [layout.captions(system, self.seed, dataset, split) for split in SPLITS]
        return list(dict.fromkeys(paths))

    def scores(self) -> Path:
        return self.layout.results / f"scores/drawing{seed_suffix(self.seed)}.parquet"

    def figures(self) -> list[Path]:
        """The first seed's. Git keeps `figures`, so only the study's own pictograms may be shown there."""
        generated = all(self.study.datasets[name].format == "scenes" for name in self.datasets)
        folder = self.layout.results / "figures" if generated else self.layout.data
        return [folder / FIGURE] if self.seed == self.study.seeds[0] else []

    def outputs(self) -> list[Path]:
        return [self.scores(), *self.figures()]

    def settings(self) -> Any:
        return self.seed, [(own.agent, self.study.encoders[str(own.encoder)]) for own in self.before]

    def _sheets(self) -> Iterator[Sheet]:
        layout, seed, clip = self.layout, self.seed, cache(Clip)
        agents = list(zip(self.before, self.after, strict=True))
        for listener in agents:
            if not (drawing := getattr(listener[0].settings, "image_decoder", None)):
                continue
            models = [Agent.load(layout.model(system, seed)) for system in listener]
            encode = clip(models[0].encoder.model, str(models[0].encoder.pretrained)).texts
            for dataset, split in product(self.datasets, SPLITS):
                data = open_data(layout, listener[0].encoder, dataset)
                ids, rows = data.manifest.ids(split), data.manifest.rows(split)
                if len(ids) < 2:
                    raise CaptionlabError(
                        f"Drawings are told apart among two images or more: raise {dataset}'s `{split}`."
                    )
                pictures = read_pixels(data.manifest, data.folder, rows, drawing.side)
                for speaker in (agent for agent in agents if agent is not listener):
                    said = [read_json(layout.captions(system, seed, dataset, split)) for system in speaker]
                    old, new = ([captions[image] for image in ids] for captions in said)
                    before, after = Listening(models[0], encode(old)), Listening(models[1], encode(new))
                    drawings = recall(before, after, data.images(rows), pictures, seed)
                    names = str(listener[0].agent), str(speaker[0].agent), dataset, split
                    yield Sheet(*names, ids, {"before": old, "after": new}, pictures, drawings)

    def run(self) -> None:
        scores, shown = [], dict[str, Sheet]()
        for sheet in self._sheets():
            keys = {key: getattr(sheet, key) for key in ("listener", "speaker", "dataset", "split")}
            for way, drawn in sheet.drawings.items():
                own = {"seed": self.seed, "drawing": way, "image": sheet.images}
                scores.append(pd.DataFrame(keys | own | likeness(drawn, sheet.pictures)))
            if sheet.split == "test" and sheet.dataset == sheet.speaker:
                shown.setdefault(sheet.listener, sheet)
        pd.concat(scores, ignore_index=True).to_parquet(self.drafts[self.scores()], compression="zstd")
        for figure in self.figures():
            drawings_figure(list(shown.values()), self.drafts[figure])
