"""Table 5: one agent's captions of the game's images, scored against another's. Several pairs share the images out."""

from dataclasses import dataclass
from itertools import combinations, cycle
from pathlib import Path
from typing import Any

lazy import pandas as pd

from captionlab.captioners.protocol import System
from captionlab.files import read_json
from captionlab.jobs.job import Job
from captionlab.jobs.layout import seed_suffix
from captionlab.metrics.metric import METRICS
lazy from captionlab.metrics.corpus import Corpus
lazy from captionlab.metrics.scorer import Scorer

MEASURED = ["bleu4", "meteor", "bertscore"]


@dataclass
class Agreement(Job):
    systems: list[System]  # Of the paper's methods, with `mhcg`'s last.
    seed: int

    runs_network = stored = True

    @property
    def name(self) -> str:
        return f"agreement{seed_suffix(self.seed)}"

    def _turns(self) -> Path:
        return self.layout.record("turns", self.systems[-1], "mhcg", self.seed)

    def inputs(self) -> list[Path]:
        return [self._turns(), *(self.layout.captions(s, self.seed, d, "game") for s in self.systems for d in s.tested)]

    def outputs(self) -> list[Path]:
        return [self.layout.results / f"scores/{self.name}.parquet"]

    def settings(self) -> Any:
        languages = {self.study.datasets[agent].language for agent in self.study.agents}
        return self.study.scoring.settings_of(MEASURED), languages.pop() if len(languages) == 1 else None, self.seed

    def kinds(self) -> list[type]:
        return [METRICS[name] for name in MEASURED]

    def _captions(self) -> dict[str, dict[str, dict[str, str]]]:
        """By method, agent and image."""
        said: dict[str, dict[str, dict[str, str]]] = {}
        for system in self.systems:
            said.setdefault(system.method, {})[str(system.agent)] = {
                f"{dataset}/{image}": caption
                for dataset in system.tested
                for image, caption in read_json(self.layout.captions(system, self.seed, dataset, "game")).items()
            }
        # The captions that the chains end on, as against those that the agents would now give.
        for turn in pd.read_parquet(self._turns()).itertuples():
            held = said.setdefault("mhcg_held", {}).setdefault(str(turn.listener), {})
            held[turn.image] = turn.proposal if turn.accepted else turn.own
        return said

    def run(self) -> None:
        (metrics, language, seed), agents = self.settings(), self.systems[0].tested
        rows = pd.DataFrame(
            {
                "system": method,
                "image": image,
                "samples": [captions[one][image]],
                "references": [captions[other][image]],
            }
            for method, captions in self._captions().items()
            for image, (one, other) in zip(captions[agents[0]], cycle(combinations(agents, 2)))
        )
        scores = Scorer(metrics).score(Corpus(rows, language))
        scores["method"], scores["seed"] = scores["system"], seed
        scores["partner_caption"] = rows["references"].str[0]
        scores.to_parquet(self.drafts[self.outputs()[0]], compression="zstd")
