# Paths and names that the rules share. Every output is an `update`: Snakemake leaves it in place,
# and the job keeps it if its receipt still holds. docs/pipeline.md explains why.

DATA = f"data/{study.name}"
RESULTS = f"results/{study.name}"
MANIFEST = DATA + "/manifests/{dataset}.parquet"
MODELS = RESULTS + "/models"
CAPTIONS = RESULTS + "/captions"
SCORES = RESULTS + "/scores"

AGENTS = list(study.agents)
METHODS = list(PAPERS_METHODS)
SAMPLED = [*PUBLISHED, "classifier_unguided"]
SWEPT = [*TUNED, *study.diffusion.comparison.ablations] if study.diffusion else []


wildcard_constraints:
    agent="|".join(AGENTS),
    dataset="|".join(study.datasets),
    method="|".join([*METHODS, *study.rivals, *study.fusion.ablations]),
    group="comparison",
    system="|".join(SAMPLED + SWEPT),
    encoder=r"\w+",
    outside=r"\w+",
    part=r"held|\d+",
    seed=r"(\.seed\d+)?",


def of_agents(pattern, methods="{method}"):
    """One path for each method's agent."""
    return expand(pattern + "/{method}-{agent}{{seed}}", method=methods, agent=AGENTS)


def models_of(method, seed):
    """A model for each agent, or one for all. The ensembles are made of the twins."""
    if method in ("joint", "averaged"):
        return [f"{MODELS}/{method}{seed}"]
    return expand(of_agents(MODELS, "twins" if method in ENSEMBLES else method), seed=seed)


def pool_features():
    """Each agent sees every dataset through its own encoder."""
    return {
        f"pool_{name}": [wiring.features(agent.encoder, dataset)[0] for dataset in AGENTS]
        for name, agent in study.agents.items()
    }


def own_features(agent):
    return wiring.features(study.agents[agent].encoder, agent, pretraining=True)
