"""The image decoder θ, and drawing from a partner's caption."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CAPTIONS, COMPACT, ROOT, tiny_agent, tiny_game, tiny_participant, vectors, write
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.stats import gennorm, kstest, norm, rankdata
from test_game import learner_of

from captionlab import CaptionlabError
from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.image_decoder import ImageDecoder
from captionlab.captioners.clipcap.pretraining import Pictured, train_image_decoder
from captionlab.captioners.clipcap.settings import Drawing
from captionlab.captioners.protocol import KINDS
from captionlab.data.manifest import Manifest
from captionlab.files import read_json, write_json
from captionlab.jobs import draw
from captionlab.jobs.graph import Graph
from captionlab.jobs.layout import Layout
from captionlab.methods.game import drawing, seating
from captionlab.methods.game.drawing import LearningToDraw
from captionlab.methods.game.loop import Match
from captionlab.methods.game.recall import Listening, recall
from captionlab.methods.pool import Pool, memory_of, pixels_of
from captionlab.metrics.likeness import likeness
from captionlab.pipeline.settings import load_study
from captionlab.report.drawing import drawing_table
from captionlab.training.checkpoints import Checkpoint

DEMO, SMALL = ROOT / "params.yaml", Drawing(side=2, hidden=16)


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 2, 2, 3), np.uint8)


def painter(seed=0):
    participant = tiny_participant(seed)
    participant.captioner.image_decoder = ImageDecoder(8, SMALL).to(participant.captioner.decoder.lm.device)
    participant.pixels = noise(6, 1), noise(4, 2)
    return participant


def test_likeness_agrees_with_scipy_and_gives_one_blur_exactly_chance():
    pictures = noise(300)
    pictures[1] = pictures[0]
    drawings = pictures // 2 + noise(300, 1) // 2
    distances = cdist(*(part.reshape(300, -1) for part in (drawings, pictures)), "sqeuclidean")
    nearest, scores = distances == distances.min(1, keepdims=True), likeness(drawings, pictures)
    assert scores["pixel_error"] == pytest.approx(distances.diagonal() / 12 / 255**2)
    assert scores["identified"] == pytest.approx(nearest.diagonal() / nearest.sum(1))
    assert scores["pairwise"] == pytest.approx((300 - rankdata(distances, axis=1).diagonal()) / 299)
    assert likeness(pictures, pictures)["identified"][:3].tolist() == [0.5, 0.5, 1]
    blurred = likeness(np.full_like(pictures, 128), pictures)
    assert (blurred["identified"].mean(), blurred["pairwise"].mean()) == pytest.approx((1 / 300, 0.5))


def test_the_update_is_equation_14_with_latents_drawn_from_the_held_captions(monkeypatch):
    held = ["a snowman", *["a dog"] * 5]
    learner = learner_of(painter(), LearningToDraw, held, image_decoder_lr=0.1, der_alpha=3, der_beta=7, lora_dropout=0)
    before = {name: value.clone() for name, value in learner.agent.state_dict().items()}
    learner.update_image_decoder(seed=0)
    learner.update_image_decoder(seed=1)
    changed = {name for name, value in learner.agent.state_dict().items() if not value.equal(before[name])}
    assert changed == {name for name in before if "lora_" in name and name.startswith("image_decoder.")} != set()

    given = {}
    monkeypatch.setattr(drawing, "fit", lambda _, loss, examples, *__, **___: given.update(loss=loss, of=examples))
    learner.update_image_decoder(seed=2)
    batch = {key: value.to(learner.buffer_z.device) for key, value in given["of"].collate(np.zeros(2000, int)).items()}
    belief = learner.agent.adapters.text(torch.tensor(vectors(held[:1])).to(learner.buffer_z.device))
    mean, log_scale, shape = (part.detach().cpu().numpy() for part in belief)
    assert kstest(gennorm.cdf(batch["z"].cpu(), shape, mean, np.exp(log_scale)).ravel(), "uniform").pvalue > 0.001

    def mean_of(z, agent=learner.agent):
        return agent.image_decoder(z).detach().cpu().numpy().reshape(-1, 12)

    def surprise(z, pixels):
        return -norm.logpdf(pixels.reshape(-1, 12) / 255, mean_of(z), 0.5**0.5).mean(1) - np.log(np.pi) / 2

    replayed = torch.cdist(batch["replay_z"], learner.buffer_z).argmin(1).cpu()
    drift = np.square(mean_of(batch["dark_z"]) - mean_of(batch["dark_z"], learner.pretrained)).mean(1)
    expected = surprise(batch["z"], noise(6, 1)[0]) + 3 * drift + 7 * surprise(batch["replay_z"], noise(4, 2)[replayed])
    assert drift.min() > 1e-3
    assert given["loss"](batch).detach().cpu().numpy() == pytest.approx(expected, rel=1e-4)


def test_a_game_with_theta_resumes_exactly_and_changes_nothing_else():
    def weights(checkpoint=None, **game):
        settings = tiny_game(perceive="sample", **game)
        seated = {"a": painter(0), "b": painter(1)}
        Match(seated, KINDS["mhcg"].parts(settings), settings, 0).play(checkpoint)
        return seated["a"].captioner.state_dict()

    weights(checkpoint := Checkpoint(Path("game"), 0), rounds=1, image_decoder_lr=0.1)
    resumed, whole = weights(checkpoint, image_decoder_lr=0.1), weights(image_decoder_lr=0.1)
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert whole["image_decoder.head.lora_B.default.weight"].any()
    assert all(whole[name].equal(value) for name, value in weights().items() if not name.startswith("image_decoder."))


def test_a_pretrained_theta_draws_from_captions_and_loads_without_moving_any_random_draw():
    agent, pictures = tiny_agent(width=64), noise(4)
    pairs = Pictured(*(np.repeat(part, 16, 0) for part in (vectors("wxyz", 64), vectors(CAPTIONS, 64), pictures)))
    train_image_decoder(agent, SMALL.changed(epochs=30, lr=2e-2), pairs, pairs, seed=0)
    agent.save(Path("painter"))
    draws = []
    for folder in ("agent0", "painter"):
        torch.manual_seed(0)
        loaded = Agent.load(Path(folder))
        draws.append(torch.rand(()))
    assert draws[0] == draws[1] and "image_decoder" not in read_json(Path("agent0/config.json"))
    for z in (loaded.imagine(vectors(CAPTIONS, 64)), loaded.perceive(vectors("wxyz", 64))):
        assert likeness(loaded.image_decoder.draw(z), pictures)["identified"].all()


def test_each_way_of_drawing_depends_only_on_what_it_names():
    def ways(old=0, new=1, heard="abcd", hears="efgh", seen="ijkl", pictures=0):
        before, after = Listening(agents[old], vectors(heard)), Listening(agents[new], vectors(hears))
        return recall(before, after, vectors(seen), noise(4, pictures), seed=0)

    def moved_by(**change):
        return {way for way, drawn in ways(**change).items() if (drawn != ways()[way]).any()}

    agents = [painter(seed).captioner for seed in range(3)]
    assert moved_by(seen="mnop") == {"own_latent"} and moved_by(pictures=1) == {"mean_picture"}
    assert moved_by(heard="mnop") == {"before", "old_captions"}
    assert moved_by(hears="mnop") == {"after", "theta_frozen", "other_caption"}
    assert moved_by(old=2) == {"before", "theta_frozen"}
    assert (ways()["other_caption"] != ways()["after"]).any((1, 2, 3)).all()


def test_the_table_averages_seeds_and_pairs_its_leads():
    ways = ["before", "after", "theta_frozen", "old_captions", "other_caption", "mean_picture", "own_latent"]
    scores = pd.DataFrame(
        {"listener": "a", "dataset": "b", "split": "test", "seed": seed, "drawing": way, "image": str(image)}
        | dict.fromkeys(["pixel_error", "identified", "pairwise"], (image + 2 * seed + (way == "after")) / 10)
        for seed in range(2)
        for way in ways
        for image in range(5)
    )
    row = drawing_table(scores).query("drawing == 'before' and metric == 'identified'").iloc[0]
    assert row[["value", "lead_low", "lead_high", "chance"]].tolist() == pytest.approx([0.3, 0.1, 0.1, 0.2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"datasets": {"shop": {"format": "embeddings", "path": "x", "encoder": "clip"}}}, "shop holds only vectors"),
        ({"agents": {"shop": {"image_decoder": None}}}, "pretrain-shop has none"),
        ({"systems": {"mine": {"kind": "finetune", "image_decoder_lr": 1}}}, "takes no `image_decoder_lr`"),
    ],
)
def test_a_study_that_cannot_draw_is_refused(changes, message):
    with pytest.raises(CaptionlabError, match=message):
        load_study([DEMO], changes)


def test_drawings_of_a_users_pictures_stay_out_of_the_figures_that_git_keeps():
    def figure(**datasets):
        jobs = Graph(Layout(load_study([DEMO], {"datasets": datasets}))).jobs
        (path,) = (path for path in jobs["report"].inputs() if path.name == "drawings.png")
        return path.as_posix()

    assert figure() == "results/demo/figures/drawings.png"
    assert figure(shop={"format": "img2dataset", "path": "photos", "game": 9}) == "data/demo/drawings.png"


def test_pictures_stay_with_their_vectors_from_the_dataset_to_the_table(monkeypatch):
    """The stand-in for CLIP gives a picture's 2 by 2 pixels as its vector."""
    tower = SimpleNamespace(texts=lambda captions: vectors(captions, 12))
    for module in (seating, draw):
        monkeypatch.setattr(module, "Clip", lambda *_: tower)
    sizes = {"format": "scenes", "pretrain": 5, "game": 2, "val": 2, "test": 3}
    agent = {"adapter": {"epochs": 1, "pairs": 9}, "decoder": COMPACT | {"epochs": 1, "max_tokens": 4}}
    study = {"name": "mine", "datasets": {name: sizes | {"domain": name} for name in ("album", "shop")}}
    study["agents"] = dict.fromkeys(study["datasets"], agent | {"image_decoder": {"side": 2, "epochs": 1, "pairs": 7}})
    study["game"] = {"rounds": 1, "epochs": 1, "buffer": 6, "image_decoder_lr": 0.1}
    jobs = Graph(layout := Layout(load_study([write("params.yaml", study)]))).jobs

    def run(*names):
        for job in map(jobs.get, names):
            job.drafts = {path: path for path in job.outputs()}
            for path in job.drafts:
                path.parent.mkdir(parents=True, exist_ok=True)
            job.run()

    run("scenes-album", "scenes-shop", "split")
    for name in study["datasets"]:
        manifest = Manifest(layout.manifest(name))
        files = (layout.study.folder(name) / file for file in manifest.table["file"].to_pylist())
        pixels = np.array([np.asarray(Image.open(file).reduce(112)).ravel() / 255 for file in files])
        stored = {layout.features("clip", name, "held"): pixels[:7], layout.features("clip", name, "0"): pixels[7:]}
        for role, path in layout.caption_vectors("clip", name, 9).items():
            stored[path] = tower.texts(manifest.pairs(role).sample(9, 0).captions.to_pylist())
        for path, values in stored.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, values.astype(np.float16))
    task = jobs["mhcg"]._task(jobs["mhcg"].systems[1])
    seen = Pool(task.pool_data).features(), memory_of(task, 6)[0]
    for found, features in zip(pixels_of(task, 6, 2), seen, strict=True):
        assert found.reshape(-1, 12) / 255 == pytest.approx(features, abs=0.005)

    run("pretrain-album", "pretrain-shop", "mhcg")
    for path in (path for path in jobs["draw"].inputs() if path.suffix == ".json"):
        dataset, split, _ = path.name.split(".")
        ids = Manifest(layout.manifest(dataset)).ids(split)
        write_json(path, dict.fromkeys(ids, "$^$") if "-album" in path.parent.name else {i: i for i in ids})
    run("draw", "drawing-table")
    scores = pd.read_parquet("results/mine/scores/drawing.parquet").query("split == 'test'")
    errors = scores.set_index(["listener", "dataset", "image", "drawing"])["pixel_error"].unstack()
    # shop hears one caption for every image, so another image's makes no difference to it.
    assert (errors["after"] == errors["other_caption"]).groupby("listener").all().tolist() == [False, True]
    assert (errors["after"] != errors["theta_frozen"]).all()
    assert "Chance, among 3 pictures" in Path("results/mine/tables/drawing.md").read_text()
