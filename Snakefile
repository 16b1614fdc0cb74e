# Both papers, from data to tables. params.yaml is the demo; workflow/presets holds the larger studies.

from typing import get_args

from captionlab.config import PAPERS_METHODS, PUBLISHED, TUNED, Played
from captionlab.pipeline.stages import ENSEMBLES, seed_suffix
from captionlab.pipeline.wiring import Wiring

wiring = Wiring(workflow)
study = wiring.study
shell.prefix(wiring.shell_prefix)


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/fusion.smk"
include: "workflow/rules/scores.smk"
include: "workflow/rules/fusion_comparison.smk"


if study.diffusion:

    include: "workflow/rules/diffusion.smk"
    include: "workflow/rules/diffusion_comparison.smk"


include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output.page,


onstart:
    wiring.start()
