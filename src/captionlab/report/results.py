"""A study's per-image scores, and estimates from any slice of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import stdev

import numpy as np
import pandas as pd

from captionlab.metrics.bootstrap import SHARE, UNLIMITED, Estimate, estimate, over_seeds
from captionlab.report.histories import by_system

# What a score can be. Student's interval over a few seeds would reach past these.
LIMITS = {
    **dict.fromkeys(["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "siglip_s", "accepted"], SHARE),
    **dict.fromkeys(["dist1", "self_bleu", "div4", "chair", "chair_s"], SHARE),
    **dict.fromkeys(["pixel_error", "identified", "pairwise"], SHARE),
    **dict.fromkeys(["clip_s", "refclip_s"], (0.0, 2.5)),
    **dict.fromkeys(["pac_s", "refpac_s", "pac_s_plus", "refpac_s_plus"], (0.0, 2.0)),
    "bertscore": (-1.0, 1.0),
    "cider": (0.0, 10.0),
    "length": (0.0, np.inf),
}


def select(frame: pd.DataFrame, **keys: object) -> pd.DataFrame:
    return frame[np.all([frame[key] == value for key, value in keys.items()], axis=0)]


def by_seed(frame: pd.DataFrame, metric: str, **keys: object) -> dict[int, Estimate]:
    """Empty where the metric was not computed. Several rows for an image, such as one an agent, are averaged."""
    rows = select(frame, **keys) if keys else frame
    if metric not in rows or rows[metric].isna().any():
        return {}
    found = {}
    for seed, own in rows.groupby("seed"):
        repeated = own["image"].duplicated().any()
        found[seed] = estimate(own.groupby("image")[[metric]].mean() if repeated else own.sort_values("image"), metric)
    return found


def mean_of_seeds(runs: dict[int, Estimate], metric: str) -> Estimate:
    return over_seeds(runs, LIMITS.get(metric, UNLIMITED))


def measure(frame: pd.DataFrame, metric: str, **keys: object) -> Estimate:
    """The mean over seeds, with every seed resampled on the same images."""
    return mean_of_seeds(by_seed(frame, metric, **keys), metric)


def bounds(estimate: Estimate, name: str = "") -> dict[str, float]:
    """A table's columns: `value`, `low` and `high`, or `NAME`, `NAME_low` and `NAME_high`."""
    prefix = f"{name}_" if name else ""
    return {name or "value": estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}


def seed_sd(estimate: Estimate) -> float:
    """NaN for one seed."""
    return stdev(run.value for run in estimate.runs.values()) if len(estimate.runs) > 1 else np.nan


def featured(scores: pd.DataFrame) -> pd.DataFrame:
    """The systems whose captions are shown: all but the tuned game's rivals."""
    return scores[(scores["table"] != "fusion_comparison") | (scores["method"] == "mhcg_tuned")]


def _joined(parts: list[pd.DataFrame], *columns: str) -> pd.DataFrame:
    """With `columns`, even if there are no parts."""
    for part in parts:
        part.attrs = {}
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(columns))


@dataclass
class Results:
    """`scores` has a row for each system, seed and image of either split. The rest are empty without their section."""

    scores: pd.DataFrame
    agreement: pd.DataFrame
    likelihoods: pd.DataFrame
    turns: pd.DataFrame
    costs: pd.DataFrame
    sweeps: pd.DataFrame
    histories: dict[str, dict[int, Path]]  # By system, then by seed.
    signatures: dict[str, dict[str, str]]  # By table, then by metric.
    signed: dict[tuple[str, str, str], dict[str, str]]  # The same by method, dataset and split.
    skipped: dict[tuple[str, str], str]  # What a dataset's metric needs.

    @classmethod
    def read(cls, files: dict[str, list[Path]]) -> Results:
        """`files` has the paths for each of the first seven fields."""
        parts = {
            name: list(map(pd.read_parquet, files.get(name, [])))
            for name in ("scores", "agreement", "likelihoods", "turns", "sweeps")
        }
        parts["scores"] = [part for part in parts["scores"] if len(part)]
        signatures: dict[str, dict[str, str]] = defaultdict(dict)
        signed = {}
        skipped: dict[tuple[str, str], str] = {}
        for part in parts["scores"]:
            method, split, table = part.iloc[0][["method", "split", "table"]]
            for dataset, own in part.attrs["signatures"].items():
                signed[method, dataset, split] = own
                signatures["leaderboard"] |= own
                if split == "test" and table:
                    signatures[table.removesuffix("_comparison")] |= own
                    skipped |= {
                        (dataset, metric): why
                        for metric, why in part.attrs["skipped"][dataset].items()
                        if table == "fusion"
                    }
        for part in parts["agreement"]:
            signatures["agreement"] |= part.attrs["signatures"]
        frames = {name: _joined(own, "system", "agent", "method", "table", "split") for name, own in parts.items()}
        costs = _joined(list(map(pd.read_csv, files.get("costs", []))))
        histories = by_system(files.get("histories", []))
        return cls(
            **frames, costs=costs, histories=histories, signatures=dict(signatures), signed=signed, skipped=skipped
        )

    @cached_property
    def agents(self) -> list[str]:
        """Those of the game. Each is named after its pretraining dataset."""
        return list(select(self.scores, method="pretrain", table="fusion")["agent"].unique())

    def _of_agents(self, split: str, *tables: str) -> pd.DataFrame:
        """A system that is no agent's own stands for each of them."""
        rows = self.scores[self.scores["table"].isin(tables) & (self.scores["split"] == split)]
        each = [
            own.assign(agent=agent)
            for _, own in rows.groupby("system", sort=False)
            for agent in ([own["agent"].iloc[0]] if own["agent"].iloc[0] else self.agents)
        ]
        return pd.concat(each, ignore_index=True) if each else rows

    @cached_property
    def fusion(self) -> pd.DataFrame:
        rows = self._of_agents("test", "fusion", "fusion_comparison")
        return rows.assign(right_new=rows["right_new_words"].str.split().str.len()) if len(rows) else rows

    @cached_property
    def fusion_validation(self) -> pd.DataFrame:
        return self._of_agents("val", "fusion", "fusion_comparison", "game_ablation")

    @cached_property
    def diffusion(self) -> pd.DataFrame:
        return select(self.scores, table="diffusion", split="test").reset_index(drop=True)
