"""Features and downloads that one study has made serve another."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import jpeg, write
from mirror import mirror, zipped

from captionlab.data.remote import RemoteFile
from captionlab.data.shared_downloads import fetch_shared
from captionlab.jobs import features
from captionlab.jobs.graph import Graph, Layout
from captionlab.metrics.grounded import SiglipScore
from captionlab.pipeline.runner import bring_up_to_date
from captionlab.study.settings import Study


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {**os.environ, "CAPTIONLAB_CACHE": str(tmp_path / "cache")})


class Tower:
    """Like a real one's, its vectors depend a little on the size of the batch."""

    width, seen = 3, 0

    def images(self, pictures, grid=0):
        self.seen += len({picture.tobytes() for picture in pictures})
        return np.array([np.mean(picture, (0, 1)) + [len(pictures), 0, 0] for picture in pictures])


def encoded(name, numbers, encoder=None):
    """Each training picture's vector, in a study of its own."""
    for number in numbers:
        write(f"{name}/{name}{number}.jpg", jpeg(number)), write(f"{name}/{name}{number}.txt", "a caption")
    dataset = {"format": "img2dataset", "path": name, "val": 1, "test": 1}
    values = {"name": name, "data_root": ".", "datasets": {"d": dataset}, "systems": {"s": {"kind": "retrieval"}}}
    graph = Graph(Layout(Study.model_validate(values | {"encoders": {"clip": encoder or {"pretrained": "openai"}}})))
    for job in ("split", "features-d-clip-held", "features-d-clip-0"):
        bring_up_to_date(graph.jobs[job])
    vectors = np.concatenate([np.load(f"data/{name}/features/clip/d.{part}.npy") for part in ("held", 0)])
    ids = features.Manifest(Path(f"data/{name}/manifests/d.parquet")).table["id"].to_pylist()
    return {image.removeprefix(name): vector.tolist() for image, vector in zip(ids, vectors, strict=True)}


def test_a_picture_is_encoded_once_whatever_its_name_role_or_study(monkeypatch):
    tower = Tower()
    monkeypatch.setattr(features, "load_tower", lambda encoder: tower)
    first, second = encoded("a", range(10)), encoded("b", range(4, 12))
    assert tower.seen == 12
    assert all(second[f"{n}.jpg"] == first[f"{n}.jpg"] for n in range(4, 10))
    assert second == encoded("c", range(4, 12), {"pretrained": "other"})
    assert tower.seen == 20


def test_a_download_is_taken_from_another_study_unless_it_was_changed_there():
    with mirror({"set.zip": zipped({"set/a.txt": b"one", "readme.txt": b"two"})}) as server:
        file = RemoteFile(f"{server.url}/set.zip", "set.zip", "set", None)
        for folder in ("first", "second"):
            fetch_shared(file, Path(folder))
        assert len(server.requests) == 1
        assert [Path("second", name).read_text() for name in ("set/a.txt", "readme.txt")] == ["one", "two"]
        Path("first/set/a.txt").unlink()
        write("first/set/a.txt", "edited")
        fetch_shared(file, Path("third"))
        assert len(server.requests) == 2 and Path("third/set/a.txt").read_text() == "one"


def test_a_scorers_image_tower_runs_once_for_all_systems(monkeypatch):
    tower = Tower()
    tower.texts = lambda texts: np.ones((len(texts), 3))
    monkeypatch.setattr(features, "load_tower", lambda encoder: Tower())
    monkeypatch.setattr(SiglipScore, "towers", lambda self, corpus: tower)
    for number in range(8):
        write(f"own/{number}.jpg", jpeg(number)), write(f"own/{number}.txt", f"thing {number}")
    values = {"name": "s", "data_root": ".", "scoring": {"leaderboard": ["siglip_s"]}}
    values["datasets"] = {"d": {"format": "img2dataset", "path": "own", "val": 1, "test": 3}}
    graph = Graph(Layout(Study.model_validate(values | {"systems": dict.fromkeys("ab", {"kind": "retrieval"})})))
    for job in graph.needed_for(graph.jobs["score-test-a"], graph.jobs["score-test-b"]):
        bring_up_to_date(job)
    first, second = (pd.read_parquet(f"results/s/scores/test-{name}.parquet")["siglip_s"] for name in "ab")
    assert tower.seen == 3 and first.equals(second) and first.nunique() == 3
