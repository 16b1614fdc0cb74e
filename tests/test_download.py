import random
import time
from pathlib import Path

import pytest
from helpers import ROOT, tar
from huggingface_hub import constants
from mirror import mirror, zipped

from captionlab import CaptionlabError
from captionlab.config import Source
from captionlab.data.download import fetch
from captionlab.data.remote import RemoteFile, needed_files, require_distinct
from captionlab.data.sources import list_source
from captionlab.pipeline.settings import load_study

PHOTO = random.Random(0).randbytes(400_000)
FILES = {"val2014.zip": zipped({"val2014/a.jpg": PHOTO, "../../escape": b"x"}), "s.tar": tar({"a.jpg": PHOTO})}


def get(server, name):
    provides = name.removesuffix(".zip")
    fetch(
        RemoteFile(f"{server.url}/{'zips' if 'zip' in name else 'resolve'}/{name}", name, provides, None),
        Path("d/e"),
        0,
    )
    return (
        Path("d/e/val2014/a.jpg").read_bytes() == PHOTO
        if "zip" in name
        else Path("d/e/s.tar").read_bytes() == FILES[name]
    )


@pytest.mark.parametrize("name", FILES)
def test_a_cut_download_resumes_and_is_not_repeated(name):
    with mirror(FILES, **{name: ["cut"]}) as server:
        assert get(server, name) and get(server, name)
    (_, first), (_, second) = server.requests
    assert first == 0 < 100_000 < second
    assert not list(Path("d/e").glob(".*")) and not Path("escape").exists() and not Path("d/escape").exists()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("faults", [["corrupt"], ["cut", "no ranges"]])
def test_a_corrupt_file_or_a_server_without_ranges_is_survived(name, faults):
    with mirror(FILES, **{name: list(faults)}) as server:
        assert get(server, name)
    assert len(server.requests) == 2


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_stays_corrupt_is_never_installed(name):
    with mirror(FILES, **{name: ["corrupt"] * 9}) as server, pytest.raises(CaptionlabError, match="corrupt"):
        get(server, name)
    assert not list(Path("d/e").iterdir())


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    with mirror(FILES, **{"val2014.zip": ["busy"]}) as server:
        assert get(server, "val2014.zip")
    assert pauses == [7]


def test_the_hub_gets_the_users_token_and_no_other_host_does(monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    monkeypatch.setenv("HF_TOKEN", "made-up")
    with mirror(FILES, **{"s.tar": ["busy", "busy", "corrupt"]}) as server, mirror(FILES) as other:
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        for own, folder in ((server, Path("hub")), (other, Path("other"))):
            fetch(RemoteFile(f"{own.url}/datasets/a/b/resolve/main/s.tar", "s.tar", "s.tar", None), folder, 0)
            assert [path.read_bytes() for path in folder.iterdir()] == [FILES["s.tar"]]
    assert "Bearer made-up" in server.tokens and other.tokens == {None} and pauses[0] >= 7


def test_a_404_names_the_address():
    with mirror({}) as server, pytest.raises(CaptionlabError, match="s.tar answered 404"):
        get(server, "s.tar")


def test_two_files_with_one_base_name_are_both_kept():
    shards = {f"{part}/0.tar": tar({"a.jpg": PHOTO, "a.txt": part.encode()}) for part in ("train", "val")}
    with mirror({"0.tar": shards["train/0.tar"]}) as one, mirror({"0.tar": shards["val/0.tar"]}) as other:
        urls = [{"url": f"{one.url}/train/0.tar"}, {"url": f"{other.url}/val/0.tar"}]
        for file in needed_files(source := Source(format="webdataset", path="d", download=urls)):
            fetch(file, Path("d"), 0)
    rows = list_source(source, Path("d")).table.to_pylist()
    assert [(row["split"], row["captions"]) for row in rows] == [("train", ["train"]), ("val", ["val"])]


def test_two_downloads_for_one_place_are_refused():
    files = [RemoteFile(f"http://127.0.0.1/{part}/images.zip", "images.zip", "images", None) for part in "ab"]
    with pytest.raises(CaptionlabError, match="a/images.zip and .*b/images.zip would both be stored"):
        require_distinct([(Path("d"), file) for file in files])


def test_an_archive_does_not_hide_anothers_file_of_the_same_name():
    archives = {f"{part}.zip": zipped({f"{part}.json": "{}", "images/1.jpg": part}) for part in "ab"}
    with mirror(archives) as server:
        first, second = (RemoteFile(f"{server.url}/{part}.zip", f"{part}.zip", f"{part}.json", None) for part in "ab")
        fetch(first, Path("d"), 0)
        with pytest.raises(CaptionlabError, match="b.zip holds another d/images/1.jpg"):
            fetch(second, Path("d"), 0)
    assert Path("d/images/1.jpg").read_text() == "a" and not Path("d/b.json").exists()


@pytest.mark.parametrize(("preset", "train", "validation"), [("subset", 3, 2), ("paper", 576, 16)])
def test_only_the_shards_that_the_sizes_need(preset, train, validation):
    cc3m = load_study([ROOT / f"workflow/presets/{preset}.yaml"]).datasets["cc3m"]
    expected = [
        f"cc3m-{part}-{n:04}.tar" for part, k in (("train", train), ("validation", validation)) for n in range(k)
    ]
    assert [file.name for file in needed_files(cc3m)] == expected
