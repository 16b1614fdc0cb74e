"""Text without spaces, and scorers that know only English."""

import pytest

from captionlab import CaptionlabError, score
from captionlab.captioners.diffusion.vocabulary import Vocabulary
from captionlab.metrics.language import language_of
from captionlab.text import words

TEXTS = {  # References, then close paraphrases of them.
    "ja": (
        ["黒い猫が窓の近くで寝ている。", "男の子が公園でボールを蹴っている。", "赤い電車が駅に止まっている。"],
        ["黒い猫が窓のそばで寝ている", "男の子が広場でボールを蹴っている", "赤い電車が駅に停車している"],
    ),
    "zh": (
        ["一只黑猫在窗户旁边睡觉。", "一个男孩在公园里踢足球。", "一列红色的火车停在车站。"],
        ["一只黑猫在沙发旁边睡觉", "一个男孩在操场里踢足球", "一列红色的火车停在站台"],
    ),
}


def scored(text, **options):
    references, good = TEXTS[text]
    systems = {"good": dict(enumerate(good)), "wrong": dict(enumerate(good[1:] + good[:1]))}
    return score(systems, dict(enumerate(references)), **options)


@pytest.mark.parametrize(
    ("text", "language", "tokenizer"),
    [("ja", None, "characters"), ("zh", None, "characters"), ("ja", "ja", "janome-"), ("zh", "zh-CN", "rjieba-")],
)
def test_good_captions_beat_wrong_ones_and_the_signature_names_the_tokenizer(text, language, tokenizer):
    scores = scored(text, metrics=["cider", "length"], language=language)
    assert scores.values()["good"]["cider"] > 4 > 1 > scores.values()["wrong"]["cider"]
    assert all(f"|tok:{tokenizer}" in signature for signature in scores.signatures.values())


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("猫が2匹、TVの前に。", None, "猫 が 2 匹 tv の 前 に"),
        ("男の子がボールを蹴る。", "ja", "男の子 が ボール を 蹴る"),
        ("男孩在公园。", "zh", "男孩 在 公园"),
        ("แมวกินปลา", "th", "แมว กิน ปลา"),
        ("बिल्ली सो रही है।", None, "बिल्ली सो रही है"),
        ("The dog's 2 well-worn toys.", None, "the dog's 2 well worn toys"),
    ],
)
def test_words(text, language, expected):
    assert words(text, language) == expected.split()


def test_a_scorer_that_knows_only_english_says_so_and_gives_no_number():
    scores = scored("ja")
    assert [name for name in ("meteor", "bertscore", "clip_s") if "only English" not in scores.skipped[name]] == []
    assert {*scores.values()["good"]} == {"bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider", "dist1", "length"}
    with pytest.raises(CaptionlabError, match="meteor knows only English"):
        scored("zh", metrics=["meteor"])


@pytest.mark.parametrize(
    ("texts", "code"),
    [
        (["Ein Hund läuft über eine grüne Wiese.", "Zwei Kinder spielen am Strand mit einem roten Ball."], "de"),
        (["red kettle", "blue ceramic mug", "wooden spoon", "cast iron pan", "steel whisk", "green tea pot"], "en"),
        (["a sign that says 止まれ", "a bowl of ramen"], "en"),
    ],
)
def test_latin_letters_keep_the_treebank_tokenizer_whatever_the_language(texts, code):
    assert (language_of(texts).code, language_of(texts).treebank) == (code, True)


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("named", [False, True])
def test_the_diffusion_vocabulary_holds_words_and_a_usual_caption_fits_the_usual_length(text, named):
    captions = TEXTS[text][0]
    vocabulary = Vocabulary.learn(iter(captions), 100, text if named else None)
    assert "公園" in vocabulary.entries or "公园" in vocabulary.entries
    assert vocabulary.decode(vocabulary.encode(captions, 12)) == [caption.rstrip("。") for caption in captions]
    assert vocabulary.decode(vocabulary.template(f"_ {vocabulary.entries[2]} _", 12)[None])[0].count("UNK") == 2


def test_an_english_vocabulary_keeps_its_spaces():
    vocabulary = Vocabulary.learn(["A cat.", "a dog"], 100)
    assert (vocabulary.language, vocabulary.decode(vocabulary.encode(["a cat"], 4))) == (None, ["a cat"])
