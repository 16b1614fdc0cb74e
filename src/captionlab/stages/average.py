"""Average the twins' weights."""

from captionlab.fusion.agent import Agent
from captionlab.fusion.ensembles import average_weights
from captionlab.pipeline.job import Job


def run(job: Job) -> None:
    average_weights([Agent.load(folder) for folder in job.inputs["twins"]]).save(job.output("model"))
