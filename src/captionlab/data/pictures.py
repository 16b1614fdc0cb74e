"""Pictures, as a viewer shows them."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from captionlab.data.ids import is_picture
from captionlab.data.shards import plain_tar
from captionlab.errors import CaptionlabError
from captionlab.files import files_below
from captionlab.progress import log

MAX_PIXELS = 80_000_000
MAX_ASPECT = 100  # Encoders scale the short side up, so a thin strip would become enormous.
TIFF_SAMPLE_FORMAT, UNSIGNED = 339, 1
EXPECTED_BESIDE_PICTURES = {".txt", ".caption", ".json", ".jsonl", ".csv", ".tsv", ".parquet", ".xlsx", ".md"}

register_heif_opener()


def read_bytes(folder: Path, file: str, offset: int = 0, size: int = -1) -> bytes:
    """A whole file, or one member of a tar shard, which is read in place and never unpacked."""
    with (folder / file if size < 0 else plain_tar(folder / file)).open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Image.Image]:
    too_large = CaptionlabError(f"{name} has more than {MAX_PIXELS:,} pixels.")
    try:
        with Image.open(io.BytesIO(data)) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            if max(picture.size) > MAX_ASPECT * min(picture.size):
                raise CaptionlabError(f"{name} is more than {MAX_ASPECT} times as long as it is wide.")
            yield picture
    except CaptionlabError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise CaptionlabError(f"{name} is {'not a picture' if data else 'empty'}.") from None
    except Exception as error:  # Each of Pillow's decoders fails in its own way.
        raise CaptionlabError(f"{name} is damaged: {error}.") from None


def _eight_bits(picture: Image.Image, unsigned: bool) -> Image.Image:
    """Deep grey, which `convert` would clip. 32 bits have no agreed white, so it is the least that fits the values."""
    values = np.asarray(picture)
    if picture.mode.startswith("I;16"):
        return Image.fromarray((values >> 8).astype(np.uint8))
    grey = np.nan_to_num((values.view(np.uint32) if unsigned else values).astype(float), posinf=0, neginf=0)
    grey -= min(0, grey.min())
    white = 1 if picture.mode == "F" and grey.max() <= 1 else max(255, 2 ** np.ceil(np.log2(grey.max() + 1)) - 1)
    return Image.fromarray((255 * grey / white).round().astype(np.uint8))


def decode(data: bytes, name: str, side: int | None = None) -> Image.Image:
    """RGB, turned upright, with anything transparent over white. With `side`, a JPEG may come as small as that."""
    with _opened(data, name) as stored:
        if side:
            stored.draft(None, (side, side))
        sample_format = getattr(stored, "tag_v2", {}).get(TIFF_SAMPLE_FORMAT, (UNSIGNED,))
        picture = ImageOps.exif_transpose(stored)
        if picture.mode[0] in "IF":
            picture = _eight_bits(picture, picture.mode == "I" and sample_format[0] == UNSIGNED)
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        return picture.convert("RGB")


def load(path: Path) -> Image.Image:
    return decode(path.read_bytes(), str(path))


def find_pictures(folder: Path) -> list[Path]:
    """Says which other kinds of file it passes over."""
    if not folder.is_dir():
        raise CaptionlabError(f"{folder} is not a folder.")
    files = files_below(folder)
    others = Counter(path.suffix.lower() for path in files if not is_picture(path.name))
    if skipped := [
        f"{n} {kind or 'without a suffix'}" for kind, n in others.items() if kind not in EXPECTED_BESIDE_PICTURES
    ]:
        log.warning("%s: passed over files that are not in a known picture format: %s", folder, ", ".join(skipped))
    return [path for path in files if is_picture(path.name)]
