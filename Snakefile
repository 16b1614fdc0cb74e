# The study in params.yaml. Its rules come with the captionlab package; add your own below them.

from captionlab.pipeline.wiring import RULES


include: RULES


rule all:
    default_target: True
    input:
        RESULTS + "/report.html",
