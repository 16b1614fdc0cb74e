"""Pictures, as a viewer shows them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from captionlab.data.ids import IMAGE_SUFFIXES
from captionlab.errors import CaptionlabError

MAX_PIXELS = 80_000_000
MAX_ASPECT = 100  # Encoders scale the short side up, so a thin strip would become enormous.


def read_bytes(folder: Path, file: str, offset: int = 0, size: int = -1) -> bytes:
    """A whole file, or one member of a tar shard, which is read in place and never unpacked."""
    with (folder / file).open("rb") as stream:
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
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise CaptionlabError(f"{name} is {'not a picture' if data else 'empty'}.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise CaptionlabError(f"{name} is damaged: {error}.") from None


def check(data: bytes, name: str) -> None:
    """Raise unless the whole picture decodes; a JPEG is decoded at an eighth of its size."""
    with _opened(data, name) as picture:
        picture.draft(None, (1, 1))
        picture.load()


def decode(data: bytes, name: str) -> Image.Image:
    """RGB, turned upright, with anything transparent over white."""
    with _opened(data, name) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        return picture.convert("RGB")


def load(path: Path) -> Image.Image:
    return decode(path.read_bytes(), str(path))


def find_pictures(folder: Path) -> list[Path]:
    """Every picture below a folder, without hidden files such as macOS's `._` companions."""
    if not folder.is_dir():
        raise CaptionlabError(f"{folder} is not a folder.")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file())
    return sorted(p for p in found if not any(part.startswith(".") for part in p.relative_to(folder).parts))
