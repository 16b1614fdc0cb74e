"""The paper preset, cut down, from downloads to tables, with real GPT-2 and CLIP on real photographs.

Substitutes: a loopback mirror for the hosts, COCO photographs packed as CC3M's shards, a tiny random
BLIP, and RoBERTa for DeBERTa.
"""

from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from helpers import set_params, sh, tar, write
from mirror import mirror, zipped
from test_encoders import tiny_blip

from captionlab.files import read_json
from captionlab.pipeline.settings import read_yaml

pytestmark = pytest.mark.slow


def hosted_files(coco):
    images = read_json(coco / "dataset_coco.json")["images"]
    of = {split: [i for i in images if i["split"] == split] for split in ("train", "restval", "val", "test")}
    kept = [*of["train"][:3], *of["restval"][:3], *of["val"][:2], *of["test"][:3]]

    def photo(image):
        return (coco / image["filepath"] / image["filename"]).read_bytes()

    files = {"caption_datasets.zip": zipped({"dataset_coco.json": write("k.json", {"images": kept}).read_bytes()})}
    for part in ("train2014", "val2014"):
        files[f"{part}.zip"] = zipped({f"{part}/{i['filename']}": photo(i) for i in kept if i["filepath"] == part})
    for number, name in enumerate([*(f"train-000{n}" for n in range(5)), "validation-0000", "validation-0001"]):
        members = {}
        for key, image in enumerate(of["restval"][10 + 4 * number :][:4]):
            members |= {f"{key:09}.jpg": photo(image), f"{key:09}.txt": image["sentences"][0]["raw"].encode()}
        files[f"cc3m-{name}.tar"] = tar(members)
    return files, [image["cocoid"] for image in of["test"]]


def test_every_stage_of_the_cut_paper_preset_runs(shared):
    sh("captionlab init . --preset paper")
    files, test_ids = hosted_files(shared / "coco")
    tiny_blip("blip")
    write("theirs.json", [{"image_id": i, "caption": "a man is on a street"} for i in test_ids])
    agent = {"adapter": {"epochs": 1}, "decoder": {"max_steps": 2, "batch_size": 4, "max_tokens": 16}}
    with mirror(files, **{"val2014.zip": ["cut"], "cc3m-train-0001.tar": ["corrupt"]}) as server:
        datasets = read_yaml(Path("params.yaml"))["datasets"]
        for download in (d for dataset in datasets.values() for d in dataset["download"]):
            download |= {"url": server.url + urlsplit(download["url"]).path} | (
                {"pairs": 4} if "pairs" in download else {}
            )
        datasets["cc3m"] |= {"pretrain": 5, "game": 2, "val": 2, "test": 3, "shards": 1}
        datasets["coco"] |= {"game": 2, "shards": 1}
        set_params(
            ".",
            datasets=datasets,
            encoders={"blip": {"model": "blip"}},
            agents={"cc3m": agent, "coco": agent},
            game={"rounds": 1, "epochs": 1},
            diffusion={"model": {"max_steps": 2, "batch_size": 4}, "sampling": {"steps": 2, "samples": 2}},
            scoring={"diffusion_bertscore_model": "roberta-base"},
            outside={"theirs": "theirs.json"},
            compute={"gpus": 0, "threads": 1},
        )
        withheld = files.pop("cc3m-validation-0001.tar")
        assert "answered 404" in sh("snakemake --cores 2", check=False)
        files["cc3m-validation-0001.tar"] = withheld
        sh("snakemake --cores 2")

    asked = [name for name, _ in server.requests]
    assert "cc3m-train-0004.tar" not in asked and asked.count("cc3m-train-0000.tar") == 1
    assert read_json(Path("results/paper/models/mhcg-cc3m/config.json"))["language_model"]["n_layer"] == 12
    fusion, diffusion = (pd.read_csv(f"results/paper/tables/{name}.csv") for name in ("fusion", "diffusion"))
    assert len(fusion) == 2 * 3 * 2 * 6 and fusion[["value", "low", "high"]].notna().all(axis=None)
    assert set(diffusion["system"]) == {"classifier", "classifier_free", "classifier_unguided", "theirs"}
    assert Path("results/paper/report.html").stat().st_size > 50_000
