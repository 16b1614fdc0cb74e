"""A study's jobs. Snakemake's rules, dvc.yaml and `captionlab tune` all come from this one graph."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from captionlab.captioners.protocol import KINDS, System
from captionlab.errors import CaptionlabError
from captionlab.jobs.agreement import Agreement
from captionlab.jobs.best import Best
from captionlab.jobs.caption import Caption
from captionlab.jobs.costs import Costs
from captionlab.jobs.data import Fetch, Scenes, Split
from captionlab.jobs.draw import Draw
from captionlab.jobs.drawing_table import DrawingTable
from captionlab.jobs.features import CaptionFeatures, ImageFeatures
from captionlab.jobs.figures import Figures
from captionlab.jobs.job import Job
from captionlab.jobs.layout import Layout
from captionlab.jobs.report import Report
from captionlab.jobs.score import Score
from captionlab.jobs.sweep import Sweep
from captionlab.jobs.tables import Tables
from captionlab.jobs.train import Train
from captionlab.study.systems import PAPERS_METHODS

# The report has a target's rows once this job of it has run in the folder.
MARKS = {"fusion_comparison": "costs", "diffusion_comparison": "sweep-classifier_tuned"}
RESERVED = ("all", "check", *MARKS)


class Graph:
    """`jobs` holds every job that can be asked for, each after those whose outputs it reads."""

    def __init__(self, layout: Layout, asked: Iterable[str] = ()) -> None:
        self.layout, self.study = layout, layout.study
        self.systems = list(self.study.every_system.values())
        self.methods: dict[str, list[System]] = {}
        for system in self.systems:
            self.methods.setdefault(system.method, []).append(system)
        self.possible_targets = [target for target in MARKS if any(s.target == target for s in self.systems)]
        wanted = {*self.study.targets, *asked}
        made = {target for target, job in MARKS.items() if (layout.data / f"receipts/{job}.json").exists()}
        self.targets = [target for target in self.possible_targets if target in wanted | made]
        self.jobs: dict[str, Job] = {}
        self.makers: dict[Path, Job] = {}
        self._add(*self._data_jobs(), *self._system_jobs(), *self._paper_jobs())
        self._add_report()

    def _add(self, *jobs: Job) -> None:
        for job in jobs:
            if job.name in self.jobs or job.name in RESERVED:
                raise CaptionlabError(f"A system cannot be called {job.name!r}: a job of the study has that name.")
            self.jobs[job.name] = job
            self.makers |= dict.fromkeys(job.outputs(), job)

    def needed_for(self, *jobs: Job) -> list[Job]:
        """These jobs and all before them, in an order in which they can run."""
        names, waiting = set(), list(jobs)
        while waiting:
            if (job := waiting.pop()).name not in names:
                names.add(job.name)
                waiting += [self.makers[path] for path in job.inputs()]
        return [job for job in self.jobs.values() if job.name in names]

    def _data_jobs(self) -> Iterator[Job]:
        layout, datasets = self.layout, self.study.datasets
        yield from (Fetch(layout, name) for name, own in datasets.items() if own.download)
        yield from (Scenes(layout, name) for name, own in datasets.items() if not own.path)
        yield Split(layout)
        for name in datasets:
            for encoder in self.study.encoders:
                yield from (ImageFeatures(layout, encoder, name, part) for part in layout.feature_parts(name, True))
        texts = [
            (s.encoder, name, KINDS[s.kind].encoded_captions(s.settings)) for s in self.systems for name in s.datasets
        ]
        yield from (
            CaptionFeatures(layout, str(encoder), name, pairs)
            for encoder, name, pairs in dict.fromkeys(texts)
            if pairs != 0
        )

    def _system_jobs(self) -> Iterator[Job]:
        for method, systems in self.methods.items():
            first, kind = systems[0], KINDS[systems[0].kind]
            for seed in first.seeds:
                if hasattr(kind, "fuse"):
                    yield Train(self.layout, systems, seed)
                elif kind.stores_model():
                    yield from (Train(self.layout, [system], seed) for system in systems)
                for split in first.splits:
                    agrees = split == "test" and self.study.has_game and method in PAPERS_METHODS
                    yield Caption(self.layout, systems, seed, split, self.study.game.monitored if agrees else 0)
                    yield Score(self.layout, systems, seed, split)

    def _paper_jobs(self) -> Iterator[Job]:
        layout, study = self.layout, self.study
        if study.has_game:
            yield from (
                Agreement(layout, [*self.methods[name] for name in PAPERS_METHODS], seed) for seed in study.seeds
            )
            yield Costs(layout, [s for s in self.systems if s.table in ("fusion", "fusion_comparison") and s.splits])
            if any(getattr(agent, "image_decoder", None) for agent in study.agents.values()):
                draws = [Draw(layout, self.methods["pretrain"], self.methods["mhcg"], seed) for seed in study.seeds]
                yield from (*draws, DrawingTable(layout, [job.scores() for job in draws]))
        if study.diffusion:
            changes = {name: own.change for name, own in study.diffusion.comparison.ablations.items()}
            yield from (
                Sweep(layout, s, changes.get(s.name)) for s in self.systems if s.target == "diffusion_comparison"
            )

    def _outputs(self, kind: type[Job]) -> list[Path]:
        return [job.outputs()[0] for job in self.jobs.values() if isinstance(job, kind)]

    def _add_report(self) -> None:
        layout, study, jobs = self.layout, self.study, self.jobs.values()
        shown = [job for job in jobs if isinstance(job, Score) and job.systems[0].target in (None, *self.targets)]
        trained = [job for job in jobs if isinstance(job, Train) and not job.systems[0].target]
        played = [job.records() for job in trained if study.has_game and job.label in PAPERS_METHODS]
        learnt = [job for job in jobs if isinstance(job, Train) and not hasattr(job.kind, "fuse")]
        curves = [job.records() for job in learnt if job.systems[0].target in (None, *self.targets)]
        files = {
            "histories": [records["history"] for records in curves if "history" in records],
            "scores": [job.outputs()[0] for job in shown],
            "agreement": self._outputs(Agreement),
            **{name: [records[name] for records in played if name in records] for name in ("likelihoods", "turns")},
            "costs": self._outputs(Costs) if "fusion_comparison" in self.targets else [],
            "sweeps": self._outputs(Sweep) if "diffusion_comparison" in self.targets else [],
        }
        histories = [job.records()["history"] for job in learnt if job in trained and "history" in job.records()]
        named = study.every_system
        made = [system for system in self.systems if not system.table and len(system.needs) == 1 and system.splits]
        changes = {s.name: s.needs[0] for s in made if not s.target and set(s.tested) & set(named[s.needs[0]].tested)}
        has = {
            "changes": changes,
            "scores": True,
            "claims": study.has_game or study.diffusion,
            "game": study.has_game,
            "objects": study.has_game and any(study.datasets[agent].objects for agent in study.agents),
            "diffusion": study.diffusion,
            "histories": histories,
        }
        parts = {*self.targets, *(part for part, present in has.items() if present)}
        tables, figures = Tables(layout, files, parts, changes), Figures(layout, histories, files["sweeps"], parts)
        self._add(*(last := [job for job in (tables, figures) if job.outputs()]))
        drawing = [job for job in jobs if isinstance(job, DrawingTable)]
        pictures = [*figures.outputs(), *(path for job in jobs if isinstance(job, Draw) for path in job.figures())]
        unscored: list[Job] = [job for job in trained if not job.systems[0].splits]
        if study.keep_best:
            if not (rivals := [*job.systems for job in trained if "val" in job.systems[0].splits]):
                raise CaptionlabError("`keep_best` needs a stored model that is scored on validation images.")
            self._add(best := Best(layout, rivals))
            unscored.append(best)
        receipts = [job.receipt for job in self.needed_for(*last, *drawing, *unscored)]
        models = [*job.folders() for job in unscored]
        self._add(Report(layout, tables, pictures, receipts, self._outputs(DrawingTable), models))
