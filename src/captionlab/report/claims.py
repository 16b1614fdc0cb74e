"""The papers' claims, each with a test that is fixed here, before any result.

Every test is a paired difference that the claim says is positive. It is reproduced when the whole 95%
interval is above zero, and contradicted when the whole interval is below.
"""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from captionlab.metrics.bootstrap import Estimate, average
from captionlab.report.results import Results, measure, select

Claim = tuple[str, str, Estimate, str]  # The claim, its test, the difference and any further evidence.
LISTED_WORDS = 12


def verdict(difference: Estimate) -> str:
    return "reproduced" if difference.low > 0 else "contradicted" if difference.high < 0 else "inconclusive"


def _likelihood(results: Results) -> Iterator[Claim]:
    last = results.likelihoods["round"].max()
    for adapters in ("current", "frozen"):
        at = partial(measure, results.likelihoods, adapters)
        end = at(method="mhcg", kind="held", round=last)
        yield (
            f"The joint likelihood rises during the game ({adapters} adapters)",
            "log-likelihood of the held captions, last round minus round 0",
            end - at(method="mhcg", kind="held", round=0),
            "",
        )
        yield (
            f"The joint likelihood ends above fine-tune's ({adapters} adapters)",
            "last round's log-likelihood, MHCG's held captions minus the fine-tuned agents' captions",
            end - at(method="finetune", kind="spoken", round=last),
            "",
        )


def _fusion(results: Results, new_words: pd.DataFrame) -> Iterator[Claim]:
    def gain(metric: str, over: str, agent: str, *datasets: str) -> Estimate:
        at = partial(measure, results.fusion, metric, agent=agent)
        return average([at(method="mhcg", dataset=name) - at(method=over, dataset=name) for name in datasets])

    for agent in results.agents:
        partners = [other for other in results.agents if other != agent]
        partner = " and ".join(partners)
        yield (
            f"The {agent} agent improves on its partner's data",
            f"CIDEr on {partner}, MHCG minus pretrain",
            gain("cider", "pretrain", agent, *partners),
            "",
        )
        yield (
            f"The {agent} agent forgets less with MHCG than with fine-tune",
            f"CIDEr on {agent}, MHCG minus fine-tune",
            gain("cider", "finetune", agent, agent),
            "",
        )
        right = select(new_words, agent=agent, method="mhcg").query("right > 0").head(LISTED_WORDS)
        listed = ", ".join(f"{row.word} ({row.right} of {row.used})" for row in right.itertuples())
        yield (
            f"The {agent} agent correctly uses words that it was never pretrained on",
            f"such words a caption on {partner} that a reference also uses, MHCG minus pretrain",
            gain("right_new", "pretrain", agent, *partners),
            f"; right uses on all test sets: {listed or 'none'}",
        )
    for metric in ("clip_s", "pac_s", "siglip_s"):
        if datasets := [name for name in results.agents if metric in results.signed["mhcg", name, "test"]]:
            yield (
                f"MHCG beats fine-tune on an image-grounded score ({metric})",
                f"{metric}, mean of the agents on {' and '.join(datasets)}, MHCG minus fine-tune",
                average([gain(metric, "finetune", agent, name) for agent in results.agents for name in datasets]),
                "; the agents judge with CLIP, so this score marks their own work" if metric == "clip_s" else "",
            )
    for other, name in (("pretrain", "pretraining"), ("finetune", "fine-tune")):
        yield (
            f"The agents agree more after MHCG than after {name}",
            f"BLEU-4 between the agents' fresh captions of the game's images, MHCG minus {other}",
            measure(results.agreement, "bleu4", method="mhcg") - measure(results.agreement, "bleu4", method=other),
            "",
        )


def _diffusion(results: Results) -> Iterator[Claim]:
    faithful, tuned = ("classifier", "classifier_free"), ("classifier_tuned", "classifier_free_tuned")
    for claim, metric, (system, other) in (
        ("The classifier model beats the classifier-free one", "cider", faithful),
        ("The classifier model's captions are longer", "length", faithful),
        ("The classifier's gradient steers captions to their image", "cider", ("classifier", "classifier_unguided")),
        ("The classifier model beats the classifier-free one (both tuned)", "cider", tuned),
        ("The classifier model's captions are longer (both tuned)", "length", tuned),
    ):
        if system in set(results.diffusion["system"]):
            at = partial(measure, results.diffusion, metric)
            yield claim, f"{metric}, {system} minus {other}", at(system=system) - at(system=other), ""


def claims_table(results: Results, new_words: pd.DataFrame | None) -> pd.DataFrame:
    """`new_words` is None in a study without the game."""
    game = () if new_words is None else (*_likelihood(results), *_fusion(results, new_words))
    rows = [
        (claim, verdict(d), f"{test}: {d.value:+.3f} [{d.low:+.3f}, {d.high:+.3f}]{more}", test, d.value, d.low, d.high)
        for claim, test, d, more in (*game, *_diffusion(results))
    ]
    return pd.DataFrame(rows, columns=["claim", "verdict", "evidence", "test", "difference", "low", "high"])
