"""Table 5: score one agent's captions of the game's images against another's. Several pairs share the images out."""

from itertools import combinations, cycle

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
        {"system": method, "image": image, "samples": [captions[one][image]], "references": [captions[other][image]]}
        for method, captions in said.items()
        for image, (one, other) in zip(captions[agents[0]], cycle(combinations(agents, 2)))
    )
    scores = Scorer(bertscore_model).score(rows, ["bleu4", "meteor", "bertscore"])
    scores["method"], scores["seed"] = scores["system"], seed
    scores["partner_caption"] = rows["references"].str[0]
    scores.to_parquet(job.output("scores"), compression="zstd")
