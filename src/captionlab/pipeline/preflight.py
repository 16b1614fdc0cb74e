"""Faults that would otherwise surface hours into a run."""

from captionlab.config import Study
from captionlab.data.remote import needed_files, require_distinct
from captionlab.errors import CaptionlabError
from captionlab.metrics.java import require_java
from captionlab.pipeline.job import Job


def preflight(study: Study) -> None:
    require_java()
    named = {f"outside.{name}": path for name, path in study.outside.items()}
    for key, path in (named | {"scoring.pac_weights": study.scoring.pac_weights}).items():
        if path and not path.is_file():
            raise CaptionlabError(f"{key}: {path} is missing.")
    require_distinct([(study.folder(name), file) for name, own in study.datasets.items() for file in needed_files(own)])
    local = {name: dataset for name, dataset in study.datasets.items() if dataset.path and not dataset.download}
    if local and not Job("split", study, {}).valid_receipt():
        from captionlab.data.sources import list_source
        from captionlab.data.split import plan_roles
        from captionlab.encoders.widths import declared_width

        for name, dataset in local.items():
            width = declared_width(study.encoders[dataset.encoder]) if dataset.encoder else None
            plan_roles(name, dataset, list_source(dataset, study.folder(name), width))
