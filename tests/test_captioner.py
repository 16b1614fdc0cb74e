"""`captionlab caption` and `Captioner`, with the real CLIP in front of tiny models."""

import json

import numpy as np
import pytest
from helpers import ENCODER, jpeg, pairs, tiny_agent, write
from test_diffusion import TINY, trained
from test_tuned_diffusion import SETTINGS

from captionlab import Captioner, CaptionlabError, captioner
from captionlab.captioners.diffusion.training import train_system
from captionlab.cli import main
from captionlab.data import pictures
from captionlab.encoders.store import Features


@pytest.fixture
def photos(clip, monkeypatch):
    monkeypatch.setattr(captioner, "load_tower", lambda _: clip)
    return [write(f"photos/{number}.jpg", jpeg(number, side=4)) for number in range(2)]


def test_a_model_with_patches_captions_a_folder_and_keeps_to_a_length_or_template(photos, clip, capsys, tmp_path):
    read, captions = list(map(pictures.load, photos)), ["a red cat", "two birds"]
    np.save("features.npy", features := clip.images(read, grid=2))
    assert features[:, 0] == pytest.approx(clip.images(read), abs=1e-5)
    data = Features(["features.npy"], patches=True), pairs(captions, 8), pairs(captions)
    model, _ = train_system("masked", SETTINGS.changed(patches=True), ENCODER.changed(grid=2), *data, seed=0)
    model.save(tmp_path / "masked")

    def said(*options):
        main(["caption", "masked", "photos", "--json", *options])
        return json.loads(capsys.readouterr().out)

    assert said() == {"0.jpg": "a red cat", "1.jpg": "two birds"}
    assert [len(text.split()) for text in said("--length", "5", "--steps", "2").values()] == [5, 5]
    assert said("--template", "two _ _")["0.jpg"].startswith("two ")
    with pytest.raises(CaptionlabError, match="1 to 6 words"):
        Captioner("masked").caption(photos, length=0)


def test_a_broken_picture_is_listed_after_the_rest_are_captioned(photos, capsys):
    tiny_agent(width=512)
    write("photos/0-cut.jpg", jpeg(5, 128)[:4000])
    with pytest.raises(SystemExit, match="1"):
        main(["caption", "agent0", "photos", "absent.jpg", "--json"])
    out, err = capsys.readouterr()
    assert list(json.loads(out)) == ["0.jpg", "1.jpg"]
    assert "2 of 4 pictures" in err and "0-cut.jpg is damaged" in err and "absent.jpg: No such file" in err


def test_an_agent_refuses_what_only_diffusion_can_do(photos):
    tiny_agent(width=512)
    assert len(Captioner("agent0").caption(photos)) == 2
    with pytest.raises(CaptionlabError, match="needs a diffusion model"):
        Captioner("agent0").caption(photos, length=3)
    with pytest.raises(CaptionlabError, match="steps: this model has no such setting"):
        Captioner("agent0", steps=3)


def test_the_papers_model_takes_no_more_steps_than_it_has(photos):
    trained("classifier_free", TINY.changed(epochs=1, timesteps=5), width=512)
    assert len(Captioner("classifier_free").caption(photos)) == 2
    with pytest.raises(CaptionlabError, match="only 5 timesteps"):
        Captioner("classifier_free", steps=6)
