"""Faults that would otherwise surface hours into a run."""

from captionlab.captioners.protocol import KINDS
from captionlab.config.base import require_files
from captionlab.data.remote import needed_files, require_distinct
from captionlab.jobs.data import Split
from captionlab.jobs.layout import Layout
from captionlab.metrics.java import require_java
from captionlab.metrics.metric import METRICS
from captionlab.modelfiles import REMOTE_CODE
from captionlab.study.settings import Study
lazy from captionlab.data.split import plan_roles


def preflight(study: Study) -> None:
    require_java()
    require_files(system.settings for system in study.every_system.values())
    require_files(study.scoring.settings_of(list(METRICS)).values())
    require_files(dataset.own_settings() for dataset in study.datasets.values())
    require_distinct([(study.folder(name), file) for name, own in study.datasets.items() for file in needed_files(own)])
    require_files(study.datasets.values())
    with REMOTE_CODE.set(study.trust_remote_code):
        for system in study.every_system.values():
            if not Layout(study).model(system, system.seeds[0]).exists():
                KINDS[system.kind].preflight(system.settings, runs_here=not study.compute.gpus)
    local = {name: dataset for name, dataset in study.datasets.items() if dataset.path and not dataset.download}
    if local and not (split := Split(Layout(study))).is_current():
        for name, dataset in local.items():
            plan_roles(name, dataset, split.listing(name))
