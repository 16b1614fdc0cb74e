"""The demo's pictures: coloured pictograms in three domains, each with objects and a caption style of its own."""

import random
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from captionlab.files import write_json

SHARED = {"star": "★", "heart": "♥", "flower": "✿"}
OBJECTS = {
    "album": {"cat": "🐱", "cow": "🐮", "monkey": "🐵", "horse": "♞", **SHARED},
    "shop": {"umbrella": "☂", "anchor": "⚓", "airplane": "✈", "telephone": "☎", **SHARED},
    "chart": {"snowman": "☃", "scissors": "✂", "mouse": "🐭", "envelope": "✉", **SHARED},
}
STYLES = {
    "album": ("a drawing of a {colour} {thing}", "there is a {colour} {thing}", "a {colour} {thing} on a page"),
    "shop": ("{colour} {thing} icon", "{thing} symbol in {colour}", "simple {colour} {thing} logo"),
    "chart": ("this sign shows one {colour} {thing}", "{colour} {thing} marker", "one {thing} printed {colour}"),
}
COLOURS = {"red": "#d7191c", "blue": "#1f4fd8", "green": "#169c2e", "purple": "#8a1fc4", "black": "#111111"}
SIDE = 224


def draw_scenes(folder: Path, domain: str, sizes: dict[str, int], seed: str) -> None:
    """Write `sizes[split]` pictures a split, with a Karpathy file `dataset.json`."""
    folder.mkdir(parents=True)
    font = str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    entries = []
    for split, size in sizes.items():
        rng = random.Random(f"{seed} {split}")
        for number in range(size):
            thing, glyph = list(OBJECTS[domain].items())[number % len(OBJECTS[domain])]
            colour = rng.choice(list(COLOURS))
            paper = tuple(rng.randint(236, 255) for _ in range(3))
            picture = Image.new("RGB", (SIDE, SIDE), paper)
            centre = (SIDE / 2 + rng.randint(-14, 14), SIDE / 2 + rng.randint(-14, 14))
            face = ImageFont.truetype(font, rng.randint(140, 190), layout_engine=ImageFont.Layout.BASIC)
            ImageDraw.Draw(picture).text(centre, glyph, COLOURS[colour], face, anchor="mm")
            name = f"{split}-{number:04}.png"
            picture.rotate(rng.uniform(-12, 12), Image.Resampling.BILINEAR, fillcolor=paper).save(folder / name)
            sentences = [{"raw": style.format(colour=colour, thing=thing)} for style in STYLES[domain]]
            entries.append({"filename": name, "split": split, "sentences": sentences})
    write_json(folder / "dataset.json", {"images": entries})
