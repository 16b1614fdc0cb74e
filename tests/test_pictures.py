import io
import struct
import zlib

import numpy as np
import pytest
from helpers import write
from PIL import Image

from captionlab import CaptionlabError
from captionlab.data import pictures

RED = Image.new("RGB", (8, 8), "red")


def saved(picture, form, **options):
    picture.save(stream := io.BytesIO(), form, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (saved(Image.new("L", (8, 8), 90), "JPEG"), (90, 90, 90)),
        (saved(RED.convert("CMYK"), "JPEG"), (255, 0, 0)),
        (saved(RED.convert("P"), "GIF"), (255, 0, 0)),
        (saved(Image.new("P", (8, 8)), "PNG", transparency=0), (255, 255, 255)),
        (saved(Image.new("RGBA", (8, 8), (0, 0, 255, 128)), "PNG"), (127, 127, 255)),
        (saved(Image.fromarray(np.full((8, 8), 0x4000, np.uint16)), "PNG"), (64, 64, 64)),
        (saved(RED, "WEBP", lossless=True), (255, 0, 0)),
    ],
    ids=["grey", "cmyk", "palette", "palette-transparent", "alpha", "16-bit", "webp"],
)
def test_a_picture_looks_as_in_a_viewer(data, colour):
    pictures.check(data, "x")
    assert pictures.decode(data, "x").getpixel((4, 4)) == pytest.approx(colour, abs=2)


def test_exif_rotation_and_capital_suffix(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write("a.JPG", saved(Image.new("RGB", (20, 10)), "JPEG", exif=exif))
    write("._a.JPG", b"resource fork")
    assert [pictures.load(path).size for path in pictures.find_pictures(tmp_path)] == [(10, 20)]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 32_000])
def test_an_enormous_picture_is_refused_from_its_header(side):
    data = saved(RED, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(CaptionlabError, match="more than 80,000,000 pixels"):
        pictures.decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "x")
