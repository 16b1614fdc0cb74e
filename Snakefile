# Both papers, from data to tables. params.yaml is the demo; workflow/presets holds the larger studies.

from captionlab.config import PUBLISHED, TUNED
from captionlab.pipeline.wiring import Wiring

wiring = Wiring(workflow)
study = wiring.study
shell.prefix(wiring.shell_prefix)


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/fusion.smk"
include: "workflow/rules/diffusion.smk"
include: "workflow/rules/scores.smk"
include: "workflow/rules/comparison.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output.page,


rule diffusion_comparison:
    """The same, with the tuned diffusion captioners, their rivals and their ablations."""
    input:
        rules.report.output.page,


onstart:
    wiring.start()
