"""What a study found, in a few sentences and one chart."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from captionlab.metrics.bootstrap import Estimate
from captionlab.report.changes import worse
from captionlab.report.gap import NoGap, gap_closed
from captionlab.report.results import Results, measure, select
from captionlab.report.verdicts import INCONCLUSIVE, NOT_TESTED, OF_CLAIMS

CHARTED = 8  # Systems of each dataset.
NO_FUSION = ("pretrain", "twins", "joint", "alone")
Ranking = dict[str, Estimate]  # The best first.


@dataclass
class Finding:
    text: str
    evidence: str  # The id of a part of the page.
    is_warning: bool = False


def _ranked(estimates: dict[str, Estimate]) -> Ranking:
    return dict(sorted(estimates.items(), key=lambda item: -item[1].value))


def rankings(results: Results) -> dict[str, Ranking]:
    """By test CIDEr, for each dataset."""
    tested = select(results.scores, split="test")
    if "cider" not in tested:
        return {}
    return {
        str(dataset): _ranked({str(name): measure(own, "cider") for name, own in rows.groupby("system", sort=False)})
        for dataset, rows in tested.dropna(subset="cider").groupby("dataset", sort=False)
    }


def _range(estimate: Estimate, form: str) -> str:
    return f"{estimate.value:{form}} (interval {estimate.low:{form}} to {estimate.high:{form}})"


def _lead(ranking: Ranking, form: str) -> str:
    (_, first), (name, second) = list(ranking.items())[:2]
    lead = first - second
    sureness = "a clear lead" if lead.low > 0 else "too little to tell them apart"
    return f"It leads {name} by {_range(lead, form)}, which is {sureness}."


def _winners(results: Results, ranked: dict[str, Ranking]) -> Iterator[Finding]:
    for dataset, ranking in ranked.items():
        (name, best), images = (
            next(iter(ranking.items())),
            select(results.scores, dataset=dataset, split="test")["image"].nunique(),
        )
        start = f"On {dataset}'s {images:,} test pictures, {name}"
        if len(ranking) == 1:
            yield Finding(f"{start} has a CIDEr of {_range(best, '.2f')}.", "leaderboard")
        else:
            top = f"{start} has the highest CIDEr of {len(ranking)} systems, {best.value:.2f}."
            yield Finding(f"{top} {_lead(ranking, '.2f')}", "leaderboard")


def _fusion(results: Results) -> Iterator[Finding]:
    closed = {}
    for method in results.fusion["method"].unique() if results.agents else ():
        with suppress(NoGap):
            if method not in NO_FUSION:
                closed[method] = gap_closed(results.fusion, method, "cider")
    if len(ranking := _ranked(closed)) < 2:
        return
    name, best = next(iter(ranking.items()))
    text = f"Of {len(ranking)} ways to fuse the agents, {name} did best, with a gap closed of {_range(best, '.2f')}. "
    text += _lead(ranking, ".2f")
    if name != "mhcg" and "mhcg" in ranking:
        text += f" The published game, mhcg, reached {_range(ranking['mhcg'], '.2f')}."
    yield Finding(text, "gap_closed")


def _claims(claims: pd.DataFrame) -> Finding:
    held, failed, open_, untested = (
        int((claims["verdict"] == own).sum()) for own in (*OF_CLAIMS, INCONCLUSIVE, NOT_TESTED)
    )
    return Finding(
        f"Of {len(claims)} tests of the papers' claims, {held} held, {failed} failed and {open_} could not tell. "
        f"{untested} could not be made fairly here.",
        "claims",
    )


def findings(results: Results, ranked: dict[str, Ranking], tables: dict[str, pd.DataFrame]) -> list[Finding]:
    if results.scores.empty:
        return [
            Finding(
                "The study has no test pictures, so nothing shows whether its models got better or worse.", "run", True
            )
        ]
    found = [Finding(text, "changes", True) for text in worse(tables["changes"])] if "changes" in tables else []
    found += [*_fusion(results), *_winners(results, ranked)]
    return found + ([_claims(tables["claims"])] if "claims" in tables else [])


def chart(ranked: dict[str, Ranking]) -> list[dict[str, object]]:
    """For each dataset its best systems, with places in per cent along an axis from zero."""
    panels: list[dict[str, object]] = []
    for dataset, ranking in ranked.items():
        shown = dict(list(ranking.items())[:CHARTED])
        end = max(1e-9, *(max(own.high, own.value) for own in shown.values())) / 100
        rows = [
            {"name": name, "score": own.value, "value": own.value / end, "low": own.low / end, "high": own.high / end}
            for name, own in shown.items()
        ]
        panels.append({"dataset": dataset, "rows": rows, "others": len(ranking) - len(shown)})
    return panels
