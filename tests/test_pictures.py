import logging
import struct
import zlib

import numpy as np
import pytest
from helpers import saved, write
from PIL import Image

from captionlab import CaptionlabError
from captionlab.data import pictures

RED = Image.new("RGB", (8, 8), "red")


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
        (saved(Image.new("F", (8, 8), 0.25), "TIFF"), (64, 64, 64)),
        (saved(Image.new("F", (8, 8), 90), "TIFF"), (90, 90, 90)),
        (saved(Image.new("I", (8, 8), 90), "TIFF"), (90, 90, 90)),
    ],
    ids=["grey", "cmyk", "palette", "palette-transparent", "alpha", "16-bit", "webp", "float", "float-255", "32-bit"],
)
def test_a_picture_looks_as_in_a_viewer(data, colour):
    assert pictures.decode(data, "x").getpixel((4, 4)) == pytest.approx(colour, abs=2)


@pytest.mark.parametrize("white", [2**12 - 1, 2**16 - 1, 2**31 - 1])
def test_a_32_bit_tiff_keeps_its_shades(white):
    data = saved(Image.fromarray(np.array([[0, white // 2, white]], np.int32)), "TIFF")
    assert np.asarray(pictures.decode(data, "x"))[0, :, 0] == pytest.approx([0, 127, 255], abs=1)


def test_jfif_and_heic_are_read_and_other_files_are_named(tmp_path, capsys):
    logging.getLogger("captionlab").addHandler(logging.StreamHandler())
    write("a.jfif", saved(RED, "JPEG"))
    write("b.HEIC", saved(RED, "HEIF"))
    write("c.CR2", b"raw")
    colours = [pictures.load(path).getpixel((4, 4)) for path in pictures.find_pictures(tmp_path)]
    assert colours == 2 * [pytest.approx((255, 0, 0), abs=4)]
    assert "1 .cr2" in capsys.readouterr().err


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
