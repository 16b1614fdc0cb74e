"""`captionlab tune`: Optuna's search over a system's settings, on the validation images alone.

Trials are drawn from a fixed seed, and their results are kept in the store. So a search that is run again
takes the same path, restores each trial that has run, and goes on from there.
"""

import io
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from ruamel.yaml import YAML

from captionlab.errors import CaptionlabError
from captionlab.files import remove, write_text
from captionlab.jobs.layout import Layout
from captionlab.pipeline import locks
from captionlab.pipeline.preflight import preflight
from captionlab.pipeline.privacy import keep_out_of_git
from captionlab.pipeline.settings import load_study
from captionlab.pipeline.trial import Trial, nested
from captionlab.progress import log
from captionlab.report.grid import csv_text
from captionlab.study.search import Range, Search

RANDOM_TRIALS = 5  # Before the sampler starts to use what it has seen.


def _suggest(trial: optuna.Trial, key: str, choices: Range | list[Any]) -> Any:
    if isinstance(choices, list):
        return choices[trial.suggest_categorical(key, range(len(choices)))]
    if isinstance(choices.low, int) and isinstance(choices.high, int):
        return trial.suggest_int(key, choices.low, choices.high, log=choices.log)
    return float(f"{trial.suggest_float(key, choices.low, choices.high, log=choices.log):.3g}")


class Tuner:
    def __init__(self, name: str, files: list[Path]) -> None:
        self.study = load_study(files)
        systems = [system for system in self.study.every_system.values() if name in (system.name, system.method)]
        if not systems or "val" not in systems[0].splits:
            known = dict.fromkeys(system.method for system in self.study.every_system.values() if system.splits)
            raise CaptionlabError(f"The study has no system {name!r}. Choose from {', '.join(known)}.")
        if name not in self.study.tune:
            raise CaptionlabError(f"Give the ranges to search in the study, under `tune.{name}.ranges`.")
        self.search: Search = self.study.tune[name]
        if self.search.summary == "gap_closed" and (systems[0].table or "diffusion") == "diffusion":
            raise CaptionlabError(f"tune.{name}.summary: {name} fuses no agents, so it closes no gap.")
        self.trial, self.table = partial(Trial, name, systems[0].method, files), f"tuning/{name}.csv"
        for key, choices in self.search.ranges.items():
            ends = choices if isinstance(choices, list) else [choices.low, choices.high]
            shapes = {repr([job.settings() for job in self.trial({key: end}).jobs]) for end in ends}
            if len(shapes) < min(2, len(ends)):
                raise CaptionlabError(f"tune.{name}.ranges: {key} changes nothing in {name}.")

    def _new_search(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS)
        search = optuna.create_study(direction="maximize" if self.search.goal == "max" else "minimize", sampler=sampler)
        for values in self.search.first:
            given = zip(self.search.ranges.items(), values, strict=True)
            search.enqueue_trial({key: own.index(v) if isinstance(own, list) else v for (key, own), v in given})
        return search

    def _outcomes(self, search: optuna.Study, count: int) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each trial's values and outcome. Trials end in order, so the path does not depend on which is quicker."""
        together = self.search.together
        running: deque[tuple[optuna.Trial, dict[str, Any], Callable[[], dict[str, Any]]]] = deque()
        with ProcessPoolExecutor(together, get_context("spawn")) as workers:
            for ended in range(count):
                while len(running) < min(together, count - ended):
                    asked = search.ask()
                    values = {key: _suggest(asked, key, choices) for key, choices in self.search.ranges.items()}
                    running.append((asked, values, self._start(self.trial(values, asked.number % together), workers)))
                asked, values, wait = running.popleft()
                outcome = wait()
                search.tell(asked, outcome.get("value"), optuna.trial.TrialState.FAIL if "error" in outcome else None)
                yield values, outcome

    def _start(self, trial: Trial, workers: ProcessPoolExecutor) -> Callable[[], dict[str, Any]]:
        try:
            trial.jobs  # noqa: B018 (The values may be invalid together.)
        except CaptionlabError as error:
            return partial(dict, error=" ".join(str(error).split()))
        trial.prepare()
        return workers.submit(replace(trial).run).result if self.search.together > 1 else trial.run

    def run(self, count: int) -> dict[str, Any]:
        """Returns the best trial's values. A trial that fails is listed with its error, and the search goes on."""
        search, tried, rows = self._new_search(), [], []
        facts = {"split": "val", "metric": self.search.metric, "summary": self.search.summary}
        columns = ["trial", *self.search.ranges, *facts, "value", "low", "high", "error"]
        for number, (values, outcome) in enumerate(self._outcomes(search, count), 1):
            log.info("trial %d of %d, %s: %s", number, count, values, outcome.get("error") or f"{outcome['value']:.4f}")
            tried.append(values)
            rows.append({"trial": number} | values | facts | outcome)
            table = pd.DataFrame(rows)
            table = table.reindex(columns=list(dict.fromkeys([*columns, *table])))
            write_text(Layout(self.study).results / self.table, csv_text(table, None))
        if all("error" in row for row in rows):
            raise CaptionlabError(f"Every trial failed. The first: {rows[0]['error']}")
        return tried[search.best_trial.number]


def tune(name: str, count: int, files: list[Path]) -> str:
    """The best settings, as YAML that `--configfile` takes."""
    tuner = Tuner(name, files)
    with locks.hold(tuner.study.name):
        preflight(tuner.study)
        keep_out_of_git()
        best = tuner.run(count)
        remove(Layout(tuner.study).trial.parent)
    log.info("The trials are in %s.", Layout(tuner.study).results / tuner.table)
    YAML().dump(nested(best), text := io.StringIO())
    return text.getvalue()
