"""Table 5: score the first agent's captions of the game's images against the second's."""

import pandas as pd

from captionlab.files import read_json
from captionlab.metrics.scorer import Scorer
from captionlab.pipeline.job import Job


def run(job: Job, agents: list[str], bertscore_model: str, seed: int) -> None:
    said: dict[str, dict[str, dict[str, str]]] = {}
    for folder in job.inputs["captions"]:
        method, agent = folder.name.partition(".")[0].split("-")
        said.setdefault(method, {})[agent] = read_json(folder / "game.json")
    # The captions that the chains end on, as against those that the agents would now give.
    for turn in pd.read_parquet(job.input("turns")).itertuples():
        held = said.setdefault("mhcg_held", {}).setdefault(str(turn.listener), {})
        held[turn.image] = turn.proposal if turn.accepted else turn.own
    rows = pd.DataFrame(
        {"system": method, "image": image, "samples": [caption], "references": [captions[agents[1]][image]]}
        for method, captions in said.items()
        for image, caption in captions[agents[0]].items()
    )
    scores = Scorer(bertscore_model).score(rows, ["bleu4", "meteor", "bertscore"])
    scores["method"], scores["seed"] = scores["system"], seed
    scores["partner_caption"] = rows["references"].str[0]
    scores.to_parquet(job.output("scores"), compression="zstd")
