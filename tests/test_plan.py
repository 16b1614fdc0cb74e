"""`captionlab plan`, against what a run then does."""

from pathlib import Path

import pytest
from helpers import COMPACT, set_params, tar, tiny_agent, vector_dataset, write
from mirror import mirror
from ruamel.yaml import YAML
from torch.utils.flop_counter import FlopCounterMode

from captionlab.captioners.clipcap.settings import Decoder
from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.pipeline.settings import PARAMS, load_study
from captionlab.planning import networks
from captionlab.planning.plan import Plan
from captionlab.planning.sizes import size_of


def study(dataset):
    values = {"name": "s", "datasets": {"d": dataset}, "systems": {"near": {"kind": "retrieval"}}}
    YAML().dump(values | {"scoring": {"leaderboard": ["length"]}}, write(PARAMS, ""))


def graph():
    return Graph(Layout(load_study([PARAMS])))


def test_a_plan_names_the_jobs_that_then_run_and_the_models_that_they_replace():
    study(vector_dataset("things"))
    before = size_of(graph().layout, "d")
    assert {step.reason for step in Plan(graph()).steps.values()} == {"it has not run"} and not Path("results").exists()
    for job in graph().jobs.values():
        bring_up_to_date(job)
    assert size_of(graph().layout, "d") == before and str(Plan(graph())).startswith("Nothing will run")

    set_params(".", systems={"near": {"neighbours": 3}})
    plan = Plan(graph())
    assert plan.steps["near"].reason == "its settings, code or data changed"
    assert plan.steps["caption-test-near"].reason == "if near gives another result"
    assert "replace these models, which move to the store: results/s/models/near." in str(plan)
    ran = set()
    for name, job in graph().jobs.items():
        ran |= set() if job.is_current() else {name}
        bring_up_to_date(job)
    assert "near" in ran and ran <= plan.steps.keys() and "split" not in plan.steps

    Path("results/s/report.html").unlink()
    assert {name: step.reason for name, step in Plan(graph()).steps.items()} == {
        "report": "its files are missing or were changed"
    }


def test_a_download_is_sized_from_its_first_shard_and_not_started():
    with mirror({"train-00.tar": (shard := tar({"a.jpg": b"x"}))}) as server:
        download = [{"url": server.url + "/train-{00..99}.tar", "pairs": 100}]
        study({"format": "webdataset", "path": "d", "download": download, "pretrain": 900, "val": 10, "test": 10})
        plan = Plan(graph())
    assert plan.download == 10 * len(shard) and "Download: 10 files" in str(plan) and not Path("data/sources").exists()
    assert plan.steps["features-d-clip-0"].cost.operations == pytest.approx(900 * 8.8e9, rel=0.05)  # ViT-B/32's.


def test_a_decoders_arithmetic_is_what_torch_counts():
    import torch

    shape = COMPACT | {"layers": 2, "heads": 4, "prefix": 4}
    decoder = tiny_agent(layers=2, heads=4, prefix=4).decoder.cpu()
    with FlopCounterMode(display=False) as counter:
        decoder(torch.zeros(1, 8), torch.ones(1, networks.TOKENS, dtype=torch.long))
    assert networks._clipcap(Decoder(**shape)).caption == pytest.approx(counter.get_total_flops(), rel=0.1)
