import pytest
from helpers import ROOT, write

from captionlab import CaptionlabError, Section, config
from captionlab.pipeline.settings import load_study, read_yaml
from captionlab.study.departures import departures
from captionlab.study.settings import Study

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
        ("diffusion: {comparison: {model: {patches: true}}}", "`grid` in its encoder"),
        ("diffusion: {comparison: {ablations: {a: {system: masked, change: {layer: 1}}}}}", "layer: there is no such"),
        ("diffusion: {sampling: {samples: 1}}", "`samples` of 2 or more"),
        ("fusion: {methods: [joint]}", "must keep mhcg_tuned"),
        ("fusion: {ablations: {alone: {change: {rounds: 1}}}}", "name of a method"),
        ("fusion: {ablations: {a: {base: a, change: {rounds: 1}}}}", "'a' is not among"),
        ("fusion: {ablations: {a: {change: {round: 1}}}}", "round: there is no such"),
        ("diffusion: null\noutside: {ofa: ofa.json}", "outside.ofa: say which of the datasets"),
        ("agents: null", "need two `agents`"),
        ("systems: {mine: {kind: nearest}}", "the kind must be one of .*retrieval"),
        ("systems: {retrieval: {neighbors: 2}}", "systems.retrieval: neighbors: there is no such setting"),
        ("systems: {retrieval: {evaluation: {beams: 2}}}", "systems.retrieval: beams: there is no such setting"),
        ("systems: {mhcg: {kind: retrieval}}", "names one of the study's own systems"),
        ("systems: {both: {kind: mhcg_tuned, needs: [retrieval]}}", "two systems or more"),
        ("systems: {both: {kind: ensemble, needs: [pretrain]}}", "ensemble takes no `needs`"),
        ("scoring: {bertscore_modl: x}", "did you mean `bertscore_model`"),
        ("datasets: {album: {pretrian: 3}}", "did you mean `pretrain`"),
        ("game: {judge: jury}", "the judge must be one of clip, none, probvlm"),
        ("tune: {mhcg: {ranges: {datasets.album.val: [1, 2]}}}", "as a full key within"),
        ("tune: {mhcg: {ranges: {game.rounds: {low: 1, high: 3}}, first: [[4]]}}", "4 is outside the range of game.r"),
        ("tune: {mhcg: {ranges: {game.rounds: [1, 2]}, first: [[1, 2]]}}", "a value for each of the 1 ranges"),
        ("finetune: {round: 3}", "finetune: round: there is no such setting"),
        ("finetune: {proposals: 3}", "would change nothing"),
        ("fusion: {seeds: [1]}", "must be the first of the study's seeds"),
        ("diffusion: {classifier_free: {model: {layer: 1}}}", "layer: there is no such"),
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
    systems = load_study(unlike, {"fusion": {"methods": None}}).every_system.values()
    rivals = dict.fromkeys(system.method for system in systems if system.target)
    assert list(rivals) == ["mhcg_tuned", "accept_all", "alone", "mhcg_psi"]
    with pytest.raises(CaptionlabError, match="averaged needs agents of one kind, with the same encoder"):
        load_study(unlike, {"fusion": {"methods": ["mhcg_tuned", "averaged"]}})


def test_a_baseline_and_each_diffusion_captioner_take_their_own_changes():
    changes = {"finetune": {"rounds": 9, "sampling": {"top_p": 0.5}}, "game": {"sampling": {"temperature": 0.1}}}
    changes["diffusion"] = {"classifier": {"model": {"embedding": 9}, "sampling": {"steps": 9}}, "learning_curve": True}
    systems = load_study([DEMO], changes).every_system
    game, baseline = systems["mhcg-shop"].settings, systems["finetune-shop"].settings
    assert (baseline.rounds, baseline.sampling.top_p, baseline.sampling.temperature) == (9, 0.5, 0.1)
    assert game.rounds != 9 and game.epochs == baseline.epochs
    guided, free = systems["classifier"], systems["classifier_free"]
    assert (
        guided.settings.embedding == guided.settings.checks.steps == systems["classifier_unguided"].sampling.steps == 9
    )
    assert free.settings.embedding != 9 and free.settings.checks == free.sampling


def test_the_comparisons_may_take_fewer_seeds_than_the_papers_rows():
    fewer = {"fusion": {"seeds": [0], "game_seeds": [2]}, "diffusion": {"comparison": {"seeds": [0, 1]}}}
    seeds = {own.method: own.seeds for own in load_study([DEMO], {"seeds": [0, 1, 2]} | fewer).every_system.values()}
    assert seeds["mhcg"] == seeds["pretrain"] == seeds["classifier"] == (0, 1, 2)
    assert (seeds["joint"], seeds["mhcg_tuned"], seeds["masked"]) == ((0,), (0, 2), (0, 1))


def test_the_defaults_are_the_paper_presets_values():
    assert departures(load_study([PRESETS / "paper.yaml"]).model_dump()) == []


def test_subset_is_small_on_downloaded_data():
    small, subset = (read_yaml(PRESETS / f"{name}.yaml") for name in ("small", "subset"))
    assert list(small["agents"].values()) == list(subset["agents"].values())
    assert all(small[key] == subset[key] for key in ("game", "fusion", "evaluation", "diffusion", "scoring"))


def own_keys(section):
    below = (own_keys(each) for each in section.__subclasses__() if each.__module__.startswith("captionlab."))
    return set(section.model_fields).union(*below)


def test_every_setting_is_documented():
    page = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("settings", "systems", "training"))
    assert load_study([DEMO]).every_system  # Which loads every kind, with its settings.
    assert [key for key in own_keys(Section) if f"`{key}`" not in page] == []


def test_a_resampled_system_is_its_models_row_with_only_its_own_changes():
    systems = {
        "masked": {"kind": "masked", "seeds": [7], "evaluation": {"steps": 4}},
        "plain": {"kind": "resampled", "needs": ["masked"], "evaluation": {"candidates": None}},
    }
    sizes = {"pretrain": 20, "val": 5, "test": 5}
    values = {"name": "mine", "seeds": [0, 1], "datasets": {"album": {"format": "scenes", "domain": "album"} | sizes}}
    masked, plain = Study.model_validate(values | {"systems": systems}).every_system.values()
    assert masked.seeds == plain.seeds == (7,) and plain.encoder == masked.encoder
    assert (masked.sampling.candidates, plain.sampling.candidates, plain.sampling.steps) == (16, None, 4)
    with pytest.raises(ValueError, match="the one system"):
        Study.model_validate(values | {"systems": {"plain": {"kind": "resampled"}}})
