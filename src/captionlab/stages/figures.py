"""Draw the figures."""

import pandas as pd

from captionlab.pipeline.job import Job
from captionlab.report.figures import acceptance_figure, likelihood_figure, training_figure


def run(job: Job) -> None:
    for name, draw in (("likelihood", likelihood_figure), ("acceptance", acceptance_figure)):
        draw(pd.read_csv(job.input(name), keep_default_na=False), job.output(name))
    training_figure({path.stem: pd.read_csv(path) for path in job.inputs["histories"]}, job.output("training"))
