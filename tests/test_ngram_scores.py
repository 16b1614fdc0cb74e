import shutil
import tempfile

import pandas as pd
import psutil
import pytest
from helpers import write
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from captionlab import CaptionlabError, score
from captionlab.metrics import java, ngrams, paraphrases
from captionlab.metrics.bootstrap import estimate
from captionlab.metrics.corpus import Corpus
from captionlab.metrics.metric import metric_settings
from captionlab.metrics.scorer import Scorer

NGRAM = ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]

WORDS = "a A the dog dogs puppy man's runs running big large, on top of near (red) 2 A. U.S. t-shirt couch sofa café"
WORDS += " is able to can united states e-mail email &amp; don't do not"
caption = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=12).map(" ".join)
references = st.lists(caption, min_size=1, max_size=5)
image = references.flatmap(lambda own: st.tuples(caption | st.sampled_from(own), st.just(own)))


def test_equals_stock_pycocoevalcap_on_clean_input(monkeypatch):
    """Hypothesis draws the corpora first, so that each METEOR has to start only once."""
    monkeypatch.setattr(ngrams, "METEOR_LINES", 10)
    corpora = []

    @settings(max_examples=12)
    @given(st.lists(image, min_size=2, max_size=25))
    def draw(corpus):
        corpora.append(corpus)

    draw()
    stock_meteor = Meteor()
    rows = pd.DataFrame(
        {"system": system, "image": i, "samples": [ours], "references": theirs}
        for system, corpus in enumerate(corpora)
        for i, (ours, theirs) in enumerate(corpus)
    )
    found = Scorer(metric_settings(NGRAM, {})).score(Corpus(rows))
    for system, own in rows.groupby("system"):
        sides = (
            {i: [{"caption": c} for c in group] for i, group in enumerate(own[k])} for k in ("references", "samples")
        )
        theirs, ours = map(PTBTokenizer().tokenize, sides)
        expected = [*zip(*Bleu().compute_score(theirs, ours, verbose=0), strict=True)]
        expected += [scorer.compute_score(theirs, ours) for scorer in (stock_meteor, Rouge(), Cider())]
        for metric, (total, each) in zip(NGRAM, expected, strict=True):
            assert estimate(found.loc[own.index], metric).value == pytest.approx(total, abs=1e-9), (system, metric)
            assert found.loc[own.index, metric].tolist() == pytest.approx(list(each), abs=1e-9), (system, metric)


def test_hostile_text_locale_and_install_path_change_nothing(monkeypatch, tmp_path):
    for name in ("meteor/meteor.py", "tokenizer/ptbtokenizer.py"):
        shutil.copytree(java.package_file(name).parent, (tmp_path / "read only" / name).parent)
    for module in (ngrams, paraphrases):
        monkeypatch.setattr(module, "package_file", lambda name: tmp_path / "read only" / name)
    (scratch := tmp_path / "scratch space é").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    installed = sorted(tmp_path.rglob("*"))
    for variable in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"):
        monkeypatch.setenv(variable, "-Duser.language=de -Duser.country=DE -Dfile.encoding=ISO-8859-1")

    theirs = {1: ["a cat sits on a mat"], 2: ["a dog ||| runs\nin a café"], 3: ["a man is able to ride a horse"]}
    ours = {1: "a cat on a mat", 2: "a dog ||| runs in a café", 3: "a man can ride a horse"}
    systems = {repr(c): ours | {1: f"a cat{c}on a mat"} for c in " \r\n\v\f\x85\x1c\u2028\u2029"}
    scores = score(systems | {"empty": ours | {1: ""}}, theirs, metrics=NGRAM)
    by_system = {name: own[list(NGRAM)].to_numpy() for name, own in scores.per_image.groupby("system")}
    clean = by_system["' '"]
    assert all((by_system[name] == clean).all() for name in systems)
    assert clean[1, :6] == pytest.approx(1)
    assert scores.per_image["meteor_counts"][2][16:20] != [0] * 4  # A paraphrase matched, so the table was found.
    assert by_system["empty"][0] == pytest.approx(0)
    assert (by_system["empty"][1:] == clean[1:]).all()
    assert scores.summary().query("system == 'empty'")["empty"].eq(1).all()
    assert sorted(tmp_path.rglob("*")) == installed


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "no `java` on the PATH"),
        ("echo 'no heap' >&2; exit 3", "(?s)exited with 3.*no heap"),
        ("echo one", "after 1 of 4 lines"),
        ("exec /bin/sleep 60", "no answer in"),
    ],
)
def test_a_missing_dying_or_hanging_java_is_named_and_stopped(script, message, monkeypatch, tmp_path):
    if script:
        write("java", f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(java, "START_SECONDS", 0.5)
    before = psutil.Process().children()
    with pytest.raises(CaptionlabError, match=message):
        score({"s": {1: "a cat"}}, {1: ["a dog"]}, metrics=["bleu4"])
    assert set(psutil.Process().children()) <= set(before)


def test_references_without_words_score_zero():
    found = score(
        {"s": {1: "a cat", 2: "..."}}, {1: ["."], 2: ["!", "?"]}, metrics=["bleu4", "meteor", "rouge_l", "cider"]
    )
    assert list(found.values()["s"].values()) == pytest.approx([0] * 4, abs=1e-6)


def test_cider_needs_a_corpus():
    with pytest.raises(CaptionlabError, match="cider needs a corpus"):
        score({"s": {1: "a cat"}}, {1: ["a cat"]}, metrics=["cider"])


def test_an_endless_caption_is_refused():
    with pytest.raises(CaptionlabError, match="over 2000 characters"):
        score({"s": {1: "a " * 5000}}, {1: ["a cat"]}, metrics=["meteor"])


def test_diversity_by_hand():
    samples = {"same": {1: ["a b c d a", "a b c d a"]}, "apart": {1: ["a b c d", "e f g h i j"]}}
    found = score(samples, {1: "x"}, metrics=["dist1", "self_bleu", "div4", "length"]).values()
    assert found["same"] == pytest.approx({"dist1": 0.8, "self_bleu": 1, "div4": 0.5, "length": 5})
    assert found["apart"] == pytest.approx({"dist1": 1, "self_bleu": 0, "div4": 1, "length": 5})
