"""One trial of `captionlab tune`: a system with some settings changed, scored on the validation images."""

from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from captionlab.captioners.protocol import System
from captionlab.errors import CaptionlabError
from captionlab.jobs.graph import Graph
from captionlab.jobs.job import Job
from captionlab.jobs.layout import Layout
from captionlab.jobs.score import Score
from captionlab.metrics.bootstrap import average
from captionlab.pipeline import store
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.pipeline.settings import load_study, merged
from captionlab.report.gap import NoGap, gap_closed
from captionlab.report.results import Results, bounds, measure
from captionlab.study.settings import Study


def nested(values: dict[str, Any]) -> dict[str, Any]:
    """`{"game.rounds": 2}` to `{"game": {"rounds": 2}}`."""
    each = (reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value) for path, value in values.items())
    return reduce(merged, each, {})


def _training(system: System) -> tuple[Any, ...]:
    return system.kind, system.settings, system.needs, system.datasets, system.encoder


def _retrained(study: Study, changed: Study) -> frozenset[str]:
    """The methods that the change reaches, directly or through anything that they are made from."""
    retrained: set[str] = set()
    for name, system in changed.every_system.items():
        before = study.every_system.get(name)
        starts = {changed.every_system[need].method for need in system.needs}
        if not before or _training(before) != _training(system) or starts & retrained:
            retrained.add(system.method)
    return frozenset(retrained)


@dataclass
class Trial:
    """`name` is a system's or a method's, and `files` hold the study."""

    name: str
    method: str
    files: list[Path]
    values: dict[str, Any]
    lane: int = 0

    @cached_property
    def jobs(self) -> list[Job]:
        study = load_study(self.files)
        search = study.tune[self.name]
        scoring = {"validation": list(dict.fromkeys(["cider", search.metric])), "metrics": []}
        changed = load_study(self.files, nested(self.values) | {"scoring": scoring})
        graph = Graph(Layout(changed, _retrained(study, changed), self.lane))
        methods = [self.method, *(["pretrain"] if search.summary == "gap_closed" else [])]
        return graph.needed_for(*(graph.makers[graph.layout.scores(own, study.seeds[0], "val")] for own in methods))

    def _score(self) -> dict[str, Any]:
        for job in filter(lambda job: job.is_aside, self.jobs):
            bring_up_to_date(job)
            store.put_aside(job)
        results = Results.read({"scores": [job.outputs()[0] for job in self.jobs if isinstance(job, Score)]})
        search, scores = self.jobs[0].study.tune[self.name], results.scores
        if search.metric not in scores or scores[search.metric].isna().any():
            raise CaptionlabError(f"{search.metric} cannot be computed on these validation images.")
        own = scores[scores["method" if self.name == self.method else "system"] == self.name]
        each = {
            f"{system} on {dataset}": measure(rows, search.metric)
            for (system, dataset), rows in own.groupby(["system", "dataset"], sort=False)
        }
        if search.summary == "gap_closed":
            summary = gap_closed(results.fusion_validation, self.method, search.metric)
        else:
            summary = average(list(each.values()))
        found = bounds(summary) | {name: part.value for name, part in each.items() if len(each) > 1}
        return {name: round(value, 6) for name, value in found.items()}

    def prepare(self) -> None:
        """Run the study's own jobs that it starts from, which all trials share."""
        for job in filter(lambda job: not job.is_aside, self.jobs):
            bring_up_to_date(job)

    def run(self) -> dict[str, Any]:
        """With the first seed: its `value`, `low` and `high`, and the scores that they sum up. Or else its `error`."""
        try:
            return self._score()
        except (CaptionlabError, NoGap) as error:
            return {"error": " ".join(str(error).split())}
