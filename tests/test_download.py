import random
from pathlib import Path

import pytest
from helpers import ROOT, tar
from mirror import mirror, zipped

from captionlab import CaptionlabError
from captionlab.data.download import fetch
from captionlab.data.remote import RemoteFile, needed_files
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


def test_a_404_names_the_address():
    with mirror({}) as server, pytest.raises(CaptionlabError, match="s.tar answered 404"):
        get(server, "s.tar")


@pytest.mark.parametrize(("preset", "train", "validation"), [("subset", 3, 2), ("paper", 576, 16)])
def test_only_the_shards_that_the_sizes_need(preset, train, validation):
    cc3m = load_study([ROOT / f"workflow/presets/{preset}.yaml"]).datasets["cc3m"]
    expected = [
        f"cc3m-{part}-{n:04}.tar" for part, k in (("train", train), ("validation", validation)) for n in range(k)
    ]
    assert [file.name for file in needed_files(cc3m)] == expected
