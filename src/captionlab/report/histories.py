"""Learning curves: whose each file is, and whether its training had converged."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

WRITERS = ("decoder", "denoiser")  # The part of a system that writes its captions.
# Training has not converged if its last quarter, against the quarter before, still...
CIDER_RISE = 0.05  # raised validation CIDEr by more than this share of itself; or, where that was not measured,
LOSS_FALL = 0.02  # lowered the validation loss by more than this share of itself,
LOSS_PROGRESS = 0.05  # and by more than this share of its whole fall, which spares a loss that is close to zero.


def by_system(paths: Iterable[Path]) -> dict[str, dict[int, Path]]:
    """And then by seed, from the names `SYSTEM.csv` and `SYSTEM.seedN.csv`."""
    found: dict[str, dict[int, Path]] = {}
    for path in paths:
        system, _, seed = path.stem.partition(".seed")
        found.setdefault(system, {})[int(seed or 0)] = path
    return found


def _checks(curves: list[pd.DataFrame], column: str) -> list[np.ndarray]:
    """Each seed's values, at the epochs that have one. Empty unless every seed has two or more."""
    checks = [curve[column].dropna().to_numpy() if column in curve else np.empty(0) for curve in curves]
    return checks if all(len(own) > 1 for own in checks) else []


def _stages(checks: list[np.ndarray]) -> np.ndarray:
    """The first value, the mean of the third quarter, and that of the last; each a mean over seeds."""
    stages = []
    for own in checks:
        quarter = max(1, round(len(own) / 4))
        stages.append([own[0], own[-2 * quarter : -quarter].mean(), own[-quarter:].mean()])
    return np.mean(stages, 0)


def why_not_converged(system: str, histories: dict[str, dict[int, Path]]) -> str:
    """Empty if it had. Quarters are compared, since a rate that decays to zero flattens any curve's last epoch."""
    curves = [pd.read_csv(path) for path in histories.get(system, {}).values()]
    curves = [curve[curve["model"].isin(WRITERS)] for curve in curves]
    if checks := _checks(curves, "val_cider"):
        _, before, last = _stages(checks)
        name, improving = "CIDEr", last - before > CIDER_RISE * before
    elif checks := _checks(curves, "val"):
        first, before, last = _stages(checks)
        name, improving = "loss", before - last > max(LOSS_FALL * abs(before), LOSS_PROGRESS * (first - last))
    else:
        return f"{system} has too few validation checks to show that it converged"
    change = f"validation {name} {before:.3f}, then {last:.3f} in the last quarter of training"
    return f"{system} had not converged ({change})" if improving else ""
