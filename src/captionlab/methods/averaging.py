"""The mean of the twins' weights."""

lazy import torch

from captionlab.methods.method import Method
from captionlab.registry import register
lazy from captionlab.captioners.clipcap.agent import Agent
lazy from captionlab.captioners.task import Task


def average_weights(agents: list[Agent]) -> Agent:
    """The first agent, now with the mean of all agents' weights, their adapters' too."""
    weights = [agent.state_dict() for agent in agents]
    agents[0].load_state_dict({key: torch.stack([own[key] for own in weights]).mean(0) for key in weights[0]})
    return agents[0]


@register("averaged")
class Averaged(Method):
    rank = 70
    starts_from = "twins"
    one_encoder = True

    @classmethod
    def train(cls, task: Task) -> Agent:
        return average_weights([Agent.load(folder) for folder in task.needs])
