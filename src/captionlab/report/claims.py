"""The papers' claims, and apart from them our findings, each with a test that is fixed here."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from captionlab.metrics.bootstrap import Estimate, average
from captionlab.report.histories import why_not_converged
from captionlab.report.results import Results, measure, select
from captionlab.report.verdicts import OF_CLAIMS, OF_FINDINGS, Statement, verdict_table

GAME, DIFFUSION = "Matsui et al.", "Hirano and Kobayashi"
LISTED_WORDS = 12


def _unconverged(results: Results, *systems: str) -> str:
    return " and ".join(filter(None, (why_not_converged(system, results.histories) for system in systems)))


def _selection(turns: pd.DataFrame) -> str:
    """Why held captions are bound to be likelier than unjudged ones. Empty if the judge let everything through."""
    if turns["accepted"].all():
        return ""
    downhill = turns["accepted"] & (turns["probability"] < 1)
    return (
        "the accept rule picks held captions for their likelihood, which raises it even if nothing is learnt "
        f"(it rejected {1 - turns['accepted'].mean():.0%} of proposals, and took a less likely caption for "
        f"{downhill.mean():.1%})"
    )


def _likelihood(results: Results) -> Iterator[Statement]:
    last, source = results.likelihoods["round"].max(), f"{GAME}, 3.5.1"
    selection = _selection(results.turns)
    for adapters in ("current", "frozen"):
        at = partial(measure, results.likelihoods, adapters)
        end = at(method="mhcg", kind="held", round=last)
        whose = "the paper's own comparison" + ("" if adapters == "current" else ", under the pretrained adapters")
        yield Statement(
            f"The joint likelihood rises during the game ({adapters} adapters)",
            source,
            f"{whose}: log-likelihood of the held captions, last round minus round 0",
            end - at(method="mhcg", kind="held", round=0),
            if_positive=selection,
        )
        yield Statement(
            f"The joint likelihood ends above fine-tune's ({adapters} adapters)",
            source,
            f"{whose}: last round's log-likelihood, MHCG's held (judged) captions minus fine-tune's unjudged ones",
            end - at(method="finetune", kind="spoken", round=last),
            if_positive=selection,
        )
    # Only MHCG trains its adapters, and on its own captions, so the pretrained ones are the one common measure.
    fresh = partial(measure, results.likelihoods, "frozen", kind="spoken")
    measured = "log-likelihood of fresh, unjudged captions under the pretrained adapters"
    yield Statement(
        "The joint likelihood rises during the game (like with like)",
        source,
        f"{measured}, MHCG's last round minus round 0",
        fresh(method="mhcg", round=last) - fresh(method="mhcg", round=0),
    )
    yield Statement(
        "The joint likelihood ends above fine-tune's (like with like)",
        source,
        f"last round's {measured}, MHCG minus fine-tune",
        fresh(method="mhcg", round=last) - fresh(method="finetune", round=last),
    )


def _gain(results: Results, metric: str, over: str, agent: str, datasets: list[str]) -> Estimate:
    at = partial(measure, results.fusion, metric, agent=agent)
    return average([at(method="mhcg", dataset=name) - at(method=over, dataset=name) for name in datasets])


def _new_words(results: Results, new_words: pd.DataFrame, agent: str, partners: list[str]) -> Statement:
    """Fine-tune is the control: it learns every caption of the partner, so it shows what there was to learn."""
    right = select(new_words, agent=agent, method="mhcg").query("right > 0").head(LISTED_WORDS)
    listed = ", ".join(f"{row.word} ({row.right} of {row.used})" for row in right.itertuples())
    control = select(results.fusion, method="finetune", agent=agent)
    learnable = int(control.loc[control["dataset"].isin(partners), "right_new"].sum())
    nothing = "nothing shows that such a word could be learnt here, even by fine-tune, which learns every caption"
    return Statement(
        f"The {agent} agent correctly uses words that it was never pretrained on",
        f"{GAME}, 3.5.2, from one example",
        f"such words a caption on {' and '.join(partners)} that a reference also uses, MHCG minus pretrain",
        _gain(results, "right_new", "pretrain", agent, partners),
        (f"fine-tune's right uses there: {learnable}", f"right uses on all test sets: {listed or 'none'}"),
        if_zero="" if learnable else nothing,
    )


def _agents(results: Results, new_words: pd.DataFrame) -> Iterator[Statement]:
    for agent in results.agents:
        partners = [other for other in results.agents if other != agent]
        yield Statement(
            f"The {agent} agent improves on its partner's data",
            f"{GAME}, 3.5.2",
            f"CIDEr on {' and '.join(partners)}, MHCG minus pretrain",
            _gain(results, "cider", "pretrain", agent, partners),
            # An unfinished listener gains from any further training, and an unfinished partner has less to teach.
            unfair=_unconverged(results, *(f"pretrain-{name}" for name in results.agents)),
        )
        yield Statement(
            f"The {agent} agent forgets less with MHCG than with fine-tune",
            f"{GAME}, 3.5.2",
            f"CIDEr on {agent}, MHCG minus fine-tune",
            _gain(results, "cider", "finetune", agent, [agent]),
        )
        yield _new_words(results, new_words, agent, partners)


def _grounded(results: Results) -> Iterator[Statement]:
    for metric in ("clip_s", "pac_s", "siglip_s"):
        if datasets := [name for name in results.agents if metric in results.signed["mhcg", name, "test"]]:
            yield Statement(
                f"MHCG beats fine-tune on an image-grounded score ({metric})",
                f"{GAME}, 3.5.2",
                f"{metric}, mean of the agents on {' and '.join(datasets)}, MHCG minus fine-tune",
                average([_gain(results, metric, "finetune", agent, datasets) for agent in results.agents]),
                ("the agents judge with CLIP, so this score marks their own work",) if metric == "clip_s" else (),
            )


def _agreement(results: Results) -> Iterator[Statement]:
    for other, name in (("pretrain", "pretraining"), ("finetune", "fine-tune")):
        yield Statement(
            f"The agents agree more after MHCG than after {name}",
            f"{GAME}, A.3",
            f"BLEU-4 between the agents' fresh captions of the game's images, MHCG minus {other}",
            measure(results.agreement, "bleu4", method="mhcg") - measure(results.agreement, "bleu4", method=other),
        )


def _game(results: Results, new_words: pd.DataFrame) -> Iterator[Statement]:
    unfinished = _unconverged(results, *(f"pretrain-{name}" for name in results.agents))
    for claim in (*_likelihood(results), *_agents(results, new_words), *_grounded(results), *_agreement(results)):
        if unfinished and not claim.unfair:
            claim.remarks += ("the agents' pretraining was not shown to have converged",)
        yield claim


def _captioners(results: Results, text: str, source: str, metric: str, system: str, other: str) -> Statement:
    at = partial(measure, results.diffusion, metric)
    trained = [name for name in (system, other) if name != "classifier_unguided"]  # That is the classifier's model.
    return Statement(
        text,
        source,
        f"{metric}, {system} minus {other}",
        at(system=system) - at(system=other),
        unfair=_unconverged(results, *trained),
    )


def _diffusion(results: Results) -> Iterator[Statement]:
    for text, section, metric, other in (
        ("The classifier model beats the classifier-free one", "4.2", "cider", "classifier_free"),
        ("The classifier model's captions are longer", "4.2", "length", "classifier_free"),
        ("The classifier's gradient steers captions to their image", "3.3 and 5", "cider", "classifier_unguided"),
    ):
        yield _captioners(results, text, f"{DIFFUSION}, {section}", metric, "classifier", other)


def claims_table(results: Results, new_words: pd.DataFrame | None) -> pd.DataFrame:
    """What the papers say of their own methods. `new_words` is None in a study without the game."""
    game = () if new_words is None else _game(results, new_words)
    diffusion = _diffusion(results) if "classifier" in set(results.diffusion["system"]) else ()
    return verdict_table([*game, *diffusion], "claim", OF_CLAIMS)


def findings_table(results: Results) -> pd.DataFrame:
    """The same questions, of our tuned captioners. No paper says anything of those."""
    findings = [
        _captioners(results, text, "captionlab", metric, "classifier_tuned", "classifier_free_tuned")
        for text, metric in (
            ("The classifier model beats the classifier-free one (both tuned)", "cider"),
            ("The classifier model's captions are longer (both tuned)", "length"),
        )
    ]
    return verdict_table(findings, "finding", OF_FINDINGS).drop(columns="source")
