"""`captionlab tune`: Optuna's search over a system's settings, on the validation images alone.

Trials are drawn from a fixed seed, and their results are kept in the store. So a search that is run again
takes the same path, restores each trial that has run, and goes on from there.
"""

import io
from functools import reduce
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from ruamel.yaml import YAML

from captionlab.captioners.protocol import System
from captionlab.errors import CaptionlabError
from captionlab.files import remove, write_text
from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.metrics.bootstrap import Estimate, average
from captionlab.pipeline import locks, store
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.pipeline.settings import load_study, merged
from captionlab.progress import log
from captionlab.report.grid import csv_text
from captionlab.report.results import bounds, measure
from captionlab.study.search import Range, Search
from captionlab.study.settings import Study

RANDOM_TRIALS = 5  # Before the sampler starts to use what it has seen.


def _nested(values: dict[str, Any]) -> dict[str, Any]:
    """`{"game.rounds": 2}` to `{"game": {"rounds": 2}}`."""
    each = (reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value) for path, value in values.items())
    return reduce(merged, each, {})


def _suggest(trial: optuna.Trial, key: str, choices: Range | list[Any]) -> Any:
    if isinstance(choices, list):
        return choices[trial.suggest_categorical(key, range(len(choices)))]
    if isinstance(choices.low, int) and isinstance(choices.high, int):
        return trial.suggest_int(key, choices.low, choices.high, log=choices.log)
    return float(f"{trial.suggest_float(key, choices.low, choices.high, log=choices.log):.3g}")


def _training(system: System) -> tuple[Any, ...]:
    return system.kind, system.settings, system.needs, system.datasets, system.encoder


class Tuner:
    def __init__(self, name: str, files: list[Path]) -> None:
        self.name, self.files, self.study = name, files, load_study(files)
        systems = [system for system in self.study.every_system.values() if name in (system.name, system.method)]
        if not systems or "val" not in systems[0].splits:
            known = dict.fromkeys(system.method for system in self.study.every_system.values() if system.splits)
            raise CaptionlabError(f"The study has no system {name!r}. Choose from {', '.join(known)}.")
        if name not in self.study.tune:
            raise CaptionlabError(f"Give the ranges to search in the study, under `tune.{name}.ranges`.")
        self.search: Search = self.study.tune[name]
        self.method, self.table = systems[0].method, Layout(self.study).results / f"tuning/{name}.csv"
        for key, choices in self.search.ranges.items():
            ends = choices if isinstance(choices, list) else [choices.low, choices.high]
            if len({self._shaping(self._changed({key: end})) for end in ends}) < min(2, len(ends)):
                raise CaptionlabError(f"tune.{name}.ranges: {key} changes nothing in {name}.")

    def _changed(self, values: dict[str, Any]) -> Study:
        scoring = {"validation": list(dict.fromkeys(["cider", self.search.metric])), "metrics": []}
        return load_study(self.files, _nested(values) | {"scoring": scoring})

    def _graph(self, study: Study) -> Graph:
        """A method is trained aside if the trial changes it, or anything that it is made from."""
        retrained: set[str] = set()
        for name, system in study.every_system.items():
            before = self.study.every_system.get(name)
            starts = {study.every_system[need].method for need in system.needs}
            if not before or _training(before) != _training(system) or starts & retrained:
                retrained.add(system.method)
        return Graph(Layout(study, frozenset(retrained)))

    def _jobs(self, study: Study) -> list[Any]:
        graph = self._graph(study)
        return graph.needed_for(graph.makers[graph.layout.scores(self.method, study.seeds[0], "val")])

    def _shaping(self, study: Study) -> str:
        return repr([job.settings() for job in self._jobs(study)])

    def _measure(self, values: dict[str, Any]) -> Estimate:
        """The mean over the system's agents and datasets, with the first seed."""
        jobs = self._jobs(self._changed(values))
        for job in jobs:
            bring_up_to_date(job)
        scores = pd.read_parquet(jobs[-1].outputs()[0])
        for job in jobs:
            if job.is_aside:
                store.put_aside(job)
        if self.search.metric not in scores or scores[self.search.metric].isna().any():
            raise CaptionlabError(f"{self.search.metric} cannot be computed here: {scores.attrs['skipped']}.")
        scores.attrs = {}
        own = scores if self.name == self.method else scores[scores["system"] == self.name]
        return average([measure(rows, self.search.metric) for _, rows in own.groupby(["system", "dataset"])])

    def run(self, count: int) -> dict[str, Any]:
        """Returns the best trial's values. A trial that fails is listed with its error, and the search goes on."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS)
        search = optuna.create_study(direction="maximize" if self.search.goal == "max" else "minimize", sampler=sampler)
        rows: list[dict[str, Any]] = []
        for number in range(count):
            trial = search.ask()
            values = {key: _suggest(trial, key, choices) for key, choices in self.search.ranges.items()}
            row = {"trial": number + 1, "metric": self.search.metric, "split": "val"}
            try:
                score = self._measure(values)
            except CaptionlabError as error:
                search.tell(trial, state=optuna.trial.TrialState.FAIL)
                row |= {"error": " ".join(str(error).split())}
            else:
                search.tell(trial, score.value)
                row |= bounds(score)
            rows.append(row | {"values": values})
            log.info("trial %d of %d, %s: %s", number + 1, count, values, row.get("error") or f"{row['value']:.4f}")
            table = pd.DataFrame([row | row["values"] for row in rows])
            write_text(
                self.table,
                csv_text(
                    table.reindex(columns=["trial", *values, "split", "metric", "value", "low", "high", "error"]), None
                ),
            )
        if all("error" in row for row in rows):
            raise CaptionlabError(f"Every trial failed. The first: {rows[0]['error']}")
        return dict(rows[search.best_trial.number]["values"])


def tune(name: str, count: int, files: list[Path]) -> str:
    """The best settings, as YAML that `--configfile` takes."""
    tuner = Tuner(name, files)
    with locks.hold(tuner.study.name):
        preflight(tuner.study)
        keep_out_of_git()
        best = tuner.run(count)
        remove(Layout(tuner.study).trial)
    log.info("The trials are in %s.", tuner.table)
    YAML().dump(_nested(best), text := io.StringIO())
    return text.getvalue()
