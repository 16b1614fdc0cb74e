import pytest
from helpers import ROOT, write

from captionlab import CaptionlabError, config
from captionlab.pipeline.settings import load_study, read_yaml
from captionlab.report.departures import departures

DEMO, PRESETS = ROOT / "params.yaml", ROOT / "workflow/presets"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game: {round: 3}", "game.round: there is no such setting here .did you mean `rounds`"),
        ("game: {rounds: many}", "game.rounds: .*integer.*'many'"),
        ("game: {rounds: true}", "game.rounds: a number is needed"),
        ("game: {decoder_lr: .nan}", "game.decoder_lr"),
        ("game: {rounds: 1}\ngame: {epochs: 1}", "duplicate key"),
        ("name: ../up", "name: "),
        ("seeds: [1, 1]", "repeated"),
        ("agents: {album: {encoder: other}}", "'other' is not among the encoders"),
        ("agents: {album: {decoder: {language_model: gpt2}}}", "shapes a decoder trained from scratch"),
        ("datasets: {album: {path: x}}", "takes no `path`"),
        ("scoring: {fusion: [cider, clip_s, spice]}", "spice"),
        ("diffusion: {comparison: {model: {patches: true}}}", "`grid` in encoders.clip"),
        ("diffusion: {comparison: {ablations: {a: {system: masked, change: {layer: 1}}}}}", "layer: there is no such"),
        ("diffusion: {sampling: {samples: 1}}", "`samples` of 2 or more"),
        ("fusion: {methods: [joint]}", "must keep mhcg_tuned"),
        ("fusion: {ablations: {alone: {change: {rounds: 1}}}}", "name of a method"),
        ("fusion: {ablations: {a: {base: a, change: {rounds: 1}}}}", "'a' is not among"),
        ("fusion: {ablations: {a: {change: {round: 1}}}}", "round: there is no such"),
        ("diffusion: null\noutside: {ofa: ofa.json}", "need a `diffusion` section"),
        ("evaluation: {temperature: 0.7}", "beam search does not sample"),
    ],
)
def test_a_wrong_setting_is_named(text, message):
    with pytest.raises(CaptionlabError, match=message):
        load_study([DEMO, write("mine.yaml", text)])


def test_overrides_merge_and_1e_4_is_a_number():
    study = load_study(
        [DEMO, write("mine.yaml", "\ufeffgame:\r\n  decoder_lr: 1e-4\r\n")], {"game": {"adapter_lr": "2e-4"}}
    )
    assert (study.game.decoder_lr, study.game.adapter_lr) == (1e-4, 2e-4)
    assert study.game.rounds == load_study([DEMO]).game.rounds


def test_a_dataset_in_another_format_inherits_neither_sizes_nor_note():
    own = {"format": "img2dataset", "path": "photos"}
    study = load_study([DEMO, write("mine.yaml", {"datasets": {"album": own, "shop": {"test": 5}}})])
    assert study.datasets["album"] == config.Dataset(**own)
    assert study.datasets["shop"] == load_study([DEMO]).datasets["shop"].changed(test=5)


def test_vectors_of_another_encoder_are_refused():
    other = {"encoders": {"b16": {"model": "ViT-B-16", "pretrained": "x"}}, "agents": {"coco": {"encoder": "b16"}}}
    with pytest.raises(CaptionlabError, match="web holds vectors of 'clip'"):
        load_study([PRESETS / "small.yaml"], other)


@pytest.mark.parametrize("preset", sorted(PRESETS.iterdir()), ids=lambda path: path.stem)
def test_a_preset_inherits_nothing_from_the_demo(preset):
    assert load_study([DEMO, preset]) == load_study([preset])
    assert load_study([preset]).name == preset.stem


def test_unlike_agents_are_compared_only_with_methods_that_need_no_shared_encoder():
    unlike = [PRESETS / "unlike.yaml"]
    assert load_study(unlike, {"fusion": {"methods": None}}).rivals == ["mhcg_tuned", "accept_all", "alone", "mhcg_psi"]
    with pytest.raises(CaptionlabError, match="averaged.* need agents with the same encoder"):
        load_study(unlike, {"fusion": {"methods": ["mhcg_tuned", "averaged"]}})


def test_the_defaults_are_the_paper_presets_values():
    assert departures(load_study([PRESETS / "paper.yaml"]).model_dump()) == []


def test_subset_is_small_on_downloaded_data():
    small, subset = (read_yaml(PRESETS / f"{name}.yaml") for name in ("small", "subset"))
    assert list(small["agents"].values()) == list(subset["agents"].values())
    assert all(small[key] == subset[key] for key in ("game", "fusion", "evaluation", "diffusion", "scoring"))


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    sections = [s for s in vars(config).values() if isinstance(s, type) and issubclass(s, config.Section)]
    assert [key for section in sections for key in section.model_fields if f"`{key}`" not in page] == []
