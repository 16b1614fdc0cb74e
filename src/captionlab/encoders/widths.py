"""An encoder's width, read from open_clip's model list without the seconds that importing it takes."""

from importlib.util import find_spec
from pathlib import Path

from captionlab.config import Encoder
from captionlab.files import read_json


def declared_width(encoder: Encoder) -> int | None:
    package = find_spec("open_clip")
    assert package and package.origin
    path = Path(package.origin).parent / "model_configs" / f"{encoder.model}.json"
    return int(read_json(path)["embed_dim"]) if path.is_file() else None
