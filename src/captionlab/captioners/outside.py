"""Another system's caption files, as a row of the study."""

from pathlib import Path

from pydantic import Field

from captionlab.captioners.protocol import Kind
from captionlab.config.base import Name, Section
from captionlab.errors import CaptionlabError
from captionlab.registry import register
lazy from captionlab.captioners.task import Data
lazy from captionlab.data.annotations import Annotations, read_table
lazy from captionlab.data.references import References
lazy from captionlab.data.table import Choices


@register("outside")
class Outside(Kind):
    reads = "pictures"

    class Settings(Section):
        files: dict[Name, Path] = Field(min_length=1)  # By dataset.

    @staticmethod
    def read_captions(settings: Settings, data: Data, role: str) -> dict[str, list[str]]:
        """A file must cover the test images. It has a validation score if it covers those images too."""
        path, manifest = settings.files[data.name], data.manifest
        wanted, files = manifest.references(role), manifest.places(manifest.rows(role))["file"].to_pylist()
        candidates = Annotations.of(read_table(path, Choices()), Choices(), "candidates")
        found = References.of(wanted, files).match(candidates, allow_others=True)
        if not (missing := [image for image in wanted if image not in found]):
            return {image: found[image] for image in wanted}
        if role == "test":
            raise CaptionlabError(f"{path} has no caption for {len(missing)} test images, such as {missing[0]!r}.")
        return {}
