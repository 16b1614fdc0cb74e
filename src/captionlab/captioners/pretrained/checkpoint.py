"""Where a pretrained model's files are, whether it can work here, and loading it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import HfHubHTTPError
from transformers.utils import cached_file, extract_commit_hash
lazy import peft

from captionlab import runtime
from captionlab.captioners.loading import refusing, require_memory
from captionlab.captioners.pretrained.settings import Usage
from captionlab.errors import CaptionlabError
from captionlab.files import read_json
from captionlab.kernels import has_bfloat16
from captionlab.modelfiles import DESCRIPTION, REMOTE_CODE, require_format

ADAPTER = "adapter_config.json"
WORKING_MEMORY = 1.25  # With LoRA, it needs this many times the memory of its weights.


def _dtype() -> torch.dtype:
    return torch.bfloat16 if torch.cuda.is_available() and has_bfloat16() else torch.float32


@dataclass(frozen=True)
class Repository:
    """A folder, or a Hub id at one commit."""

    name: str
    revision: str | None = None

    def file(self, name: str) -> Path | None:
        found = cached_file(self.name, name, revision=self.revision, _raise_exceptions_for_missing_entries=False)
        return Path(found) if found else None

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_dir()

    def pinned(self, file: Path) -> Repository:
        """So that it means the same from any folder, and after the Hub's copy has changed. `file` is one of its own."""
        if self.is_local:
            return Repository(str(Path(self.name).resolve()))
        return replace(self, revision=extract_commit_hash(str(file), self.revision))

    def load(self, auto_class: Any, **options: Any) -> Any:
        trust = REMOTE_CODE.get()
        return auto_class.from_pretrained(self.name, revision=self.revision, trust_remote_code=trust, **options)


@dataclass(frozen=True)
class Checkpoint:
    """A model's weights, perhaps with a peft adapter over them."""

    base: Repository
    adapter: Repository | None
    usage: Usage
    past: dict[str, Any]  # Of a model that we saved: how it learns, notes for its card, and its number of weights.

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Checkpoint:
        """Only small files are fetched."""
        given = Repository(name, revision)
        if Path(name).is_absolute() and not given.is_local:
            raise CaptionlabError(f"The model {name} is missing.")
        try:
            adapter, config, ours = map(given.file, (ADAPTER, "config.json", DESCRIPTION))
        except (OSError, HfHubHTTPError) as error:
            raise CaptionlabError(f"{name} is no folder here, and the Hub did not give it. {error!s:.300}") from None
        described = require_format(read_json(ours), name) if ours else {}
        usage = Usage(**described.get("usage", {}))
        past: dict[str, Any] = {key: described[key] for key in ("learning", "notes", "weights") if key in described}
        if adapter:
            over = read_json(adapter)
            base = cls.find(over["base_model_name_or_path"], over.get("revision")).base
            return cls(base, given.pinned(adapter), usage, past)
        if config:
            return cls(given.pinned(config), None, usage, past)
        if "model" in described:
            return replace(cls.find(described["model"], described["revision"]), usage=usage)
        raise CaptionlabError(f"{name} is not a model: it has neither config.json nor {ADAPTER}.")

    def used_as(self, changes: dict[str, Any]) -> Checkpoint:
        return replace(self, usage=self.usage.changed(**changes))

    @property
    def own(self) -> Repository:
        return self.adapter or self.base

    @cached_property
    def config(self) -> Any:
        with refusing(self.base.name, "be read"):
            config = self.base.load(transformers.AutoConfig)
        auto_class = transformers.AutoModelForImageTextToText
        if type(config) not in auto_class._model_mapping and auto_class.__name__ not in getattr(config, "auto_map", {}):
            raise CaptionlabError(f"{self.base.name} is a {config.model_type} model, which does not caption pictures.")
        return config

    def require_usable(self, runs_here: bool) -> None:
        """All that can be told without its weights."""
        self.processor()
        if runs_here:
            self.require_memory()

    def require_memory(self) -> None:
        auto_class = transformers.AutoModelForImageTextToText
        require_memory(self.base.name, self.config, auto_class, WORKING_MEMORY * _dtype().itemsize)

    def processor(self) -> Any:
        """It sees a picture once, without tiles, unless `usage.processor` says otherwise."""
        self.config  # noqa: B018 (It refuses a model of another sort.)
        files = ("processor_config.json", "preprocessor_config.json")
        source = self.own if any(map(self.own.file, files)) else self.base
        with refusing(source.name, "give its processor"):
            processor = source.load(transformers.AutoProcessor)
            if not isinstance(processor, transformers.ProcessorMixin):  # TrOCR's is no more than the two together.
                parts = (transformers.AutoImageProcessor, transformers.AutoTokenizer)
                processor = transformers.TrOCRProcessor(*map(source.load, parts))
        images = processor.image_processor
        if unknown := [key for key in self.usage.processor if not hasattr(images, key)]:
            raise CaptionlabError(f"processor: {type(images).__name__} has no setting {unknown[0]!r}.")
        changed = images.to_dict() | _one_view(images) | self.usage.processor
        processor.image_processor = type(images).from_dict(changed)
        return processor

    def network(self) -> tuple[Any, Any]:
        """The frozen model, and peft's wrapper of it if it has an adapter. The adapter can learn."""
        self.require_memory()
        with refusing(self.base.name, "be loaded"):
            auto_class = transformers.AutoModelForImageTextToText
            network, found = self.base.load(auto_class, dtype=_dtype(), output_loading_info=True)
        if missing := sorted(found["missing_keys"]):
            raise CaptionlabError(f"{self.base.name} lacks {len(missing)} of its weights, such as {missing[0]}.")
        network.to(runtime.device()).requires_grad_(False)
        if not self.adapter:
            return network.eval(), None
        with refusing(self.adapter.name, "be loaded"):
            options = {"revision": self.adapter.revision, "is_trainable": True}
            wrapper = peft.PeftModel.from_pretrained(network, self.adapter.name, **options)
        if wrapper.active_peft_config.is_prompt_learning:
            raise CaptionlabError(f"{self.adapter.name} is a learnt prompt. Only adapters of weights are supported.")
        return network.eval(), wrapper


def _one_view(images: Any) -> dict[str, Any]:
    """Tiles and high resolutions are for reading documents, and cost up to twenty times as much."""
    changes: dict[str, Any] = {
        key: False for key in ("do_image_splitting", "crop_to_patches", "do_pan_and_scan") if getattr(images, key, None)
    }
    size = images.to_dict().get("size") or {}
    if hasattr(images, "merge_size") and size.get("longest_edge", 0) > 512**2:  # Qwen-VL's counts pixels.
        changes["size"] = {"shortest_edge": min(size["shortest_edge"], 512**2), "longest_edge": 512**2}
    return changes
