import json

import pytest
from helpers import write

from captionlab import CaptionlabError, score
from captionlab.cli import main

NAMES = ["cat", "dog", "hot dog", "person", "bench"]
PRESENT = {1: ["cat"], 2: ["hot dog", "person"], 3: []}
REFERENCES = {1: ["a cat on a bench"], 2: ["someone eats"], 3: ["the sky"]}
SAID = {1: "two cats and a dog on a bench", 2: "a man with a hot dog", 3: "a blue sky"}


@pytest.fixture
def labels():
    objects = [{"image_id": i, "category_id": NAMES.index(name)} for i, names in PRESENT.items() for name in names]
    categories = [{"id": k, "name": name, "supercategory": "thing"} for k, name in enumerate(NAMES)]
    images = [{"id": i, "file_name": f"COCO_val2014_{i:012}.jpg"} for i in PRESENT]
    return write("instances.json", {"images": images, "annotations": objects, "categories": categories})


def test_chair_matches_a_count_by_hand(labels, capsys):
    """Of five objects named, the dog is absent. The bench is not labelled, but a reference has it."""
    write("mine.json", SAID), write("references.json", REFERENCES)
    main(
        [
            "score",
            "mine.json",
            "--references",
            "references.json",
            "--metrics",
            "chair,chair_s",
            "--labels",
            str(labels),
            "--json",
        ]
    )
    assert json.loads(capsys.readouterr().out) == {
        "mine": {"chair": pytest.approx(1 / 5), "chair_s": pytest.approx(1 / 3)}
    }


def test_chair_needs_labels_for_every_image(labels):
    with pytest.raises(CaptionlabError, match="chair needs labels"):
        score({"mine": SAID}, REFERENCES, metrics=["chair"])
    with pytest.raises(CaptionlabError, match="'4' has none"):
        score({"mine": SAID | {4: "a cat"}}, REFERENCES | {4: ["a cat"]}, metrics=["chair"], labels=labels)


def test_the_help_lists_chair(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["score", "--help"])
    assert " chair," in capsys.readouterr().out


def test_a_persons_caption_has_few_absent_objects_and_another_images_many(shared):
    images = [i for i in json.loads((shared / "coco/dataset_coco.json").read_text())["images"] if i["split"] == "test"]
    texts = {image["filename"]: [sentence["raw"] for sentence in image["sentences"]] for image in images}
    texts = {image: own for image, own in texts.items() if len(own) > 1}
    held_out = [own[0] for own in texts.values()]
    systems = {"own": dict(zip(texts, held_out, strict=True)), "other": dict(zip(texts, held_out[::-1], strict=True))}
    references = {image: own[1:] for image, own in texts.items()}
    found = score(systems, references, metrics=["chair"], labels=shared / "coco/instances.json").values()
    assert found["own"]["chair"] < 0.1 and found["other"]["chair"] > 0.5
