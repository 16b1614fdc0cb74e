"""A study's per-image scores, and estimates from any slice of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from captionlab.config import PAPERS_METHODS
from captionlab.metrics.bootstrap import Estimate, average, estimate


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


def measure(frame: pd.DataFrame, metric: str, **keys: object) -> Estimate:
    """The mean over seeds, with every seed resampled on the same images."""
    return average(list(by_seed(frame, metric, **keys).values()))


def bounds(estimate: Estimate, name: str = "") -> dict[str, float]:
    """A table's columns: `value`, `low` and `high`, or `NAME`, `NAME_low` and `NAME_high`."""
    prefix = f"{name}_" if name else ""
    return {name or "value": estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}


def featured(fusion: pd.DataFrame) -> pd.DataFrame:
    """The methods whose captions are shown."""
    return fusion[fusion["method"].isin([*PAPERS_METHODS, "mhcg_tuned"])]


@dataclass
class Results:
    fusion: pd.DataFrame
    agreement: pd.DataFrame
    diffusion: pd.DataFrame  # Empty in a study of the game alone.
    likelihoods: pd.DataFrame
    turns: pd.DataFrame
    signatures: dict[str, dict[str, str]]  # By table, then by metric.
    skipped: dict[tuple[str, str], str]  # What a dataset's metric needs.

    @classmethod
    def read(cls, files: dict[str, list[Path]]) -> Results:
        joined = {"fusion": ("fusion", "rivals"), "diffusion": ("diffusion", "compared", "outside")}
        files = files | {name: [path for key in keys for path in files.get(key, [])] for name, keys in joined.items()}
        frames = {}
        skipped: dict[tuple[str, str], str] = {}
        signatures: dict[str, dict[str, str]] = {}
        for name in ("fusion", "agreement", "diffusion", "likelihoods", "turns"):
            parts = [pd.read_parquet(path) for path in files[name]]
            for part in parts:
                signatures[name] = signatures.get(name, {}) | part.attrs.get("signatures", {})
                if name == "fusion":
                    skipped |= {(part["dataset"][0], metric): why for metric, why in part.attrs["skipped"].items()}
                part.attrs = {}
            frames[name] = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["system"])
        frames["fusion"]["right_new"] = frames["fusion"]["right_new_words"].str.split().map(len)
        return cls(**frames, signatures=signatures, skipped=skipped)

    @property
    def agents(self) -> list[str]:
        """Each is named after its pretraining dataset."""
        return list(self.fusion["agent"].unique())
