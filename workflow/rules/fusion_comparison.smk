# The target fusion_comparison. docs/fusion.md describes its methods.

GAME_SEEDS = [seed for seed in map(seed_suffix, study.fusion.game_seeds) if seed not in wiring.seeds]
VALIDATED = ["pretrain", "mhcg_tuned", *study.fusion.ablations]


def starting_agents(wildcards):
    """A further game seed plays the first seed's agents again."""
    return models_of("pretrain", wildcards.seed if wildcards.seed in wiring.seeds else wiring.seeds[0])


def compared_captions(wildcards):
    methods = study.rivals if wildcards.seed in wiring.seeds else "mhcg_tuned"
    return expand(of_agents(CAPTIONS, methods), seed=wildcards.seed)


rule tuned_game:
    """Play the tuned game, one of its controls or an ablation."""
    input:
        wiring.stale("tuned_game"),
        **(PLAYERS | {"pretrained": starting_agents}),
    output:
        models=update(directory(of_agents(MODELS))),
        receipt=update(wiring.receipt("tuned_game", "method", "seed")),
    log:
        wiring.log("tuned_game", "method", "seed"),
    wildcard_constraints:
        method="|".join([*get_args(Played), *study.fusion.ablations]),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job tuned_game {params}"


rule joint:
    """Train one agent on every dataset: the ceiling, or without images the twins' shared start."""
    input:
        wiring.stale("joint"),
        manifests=expand(MANIFEST, dataset=AGENTS),
        features=[file for agent in AGENTS for file in own_features(agent)],
        texts=expand(rules.text_features.output.pretrain, agent=AGENTS),
        val_texts=expand(rules.text_features.output.val, agent=AGENTS),
    output:
        model=update(directory(MODELS + "/{shared}{seed}")),
        receipt=update(wiring.receipt("joint", "shared", "seed")),
    log:
        wiring.log("joint", "shared", "seed"),
    wildcard_constraints:
        shared="joint|shared_start",
    threads: study.compute.threads * study.compute.processes
    resources:
        **wiring.resources(gpus=study.compute.gpus),
    params:
        wiring.arguments,
    shell:
        "captionlab job joint {params}"


rule twin:
    """Train a copy of the shared start on one dataset."""
    input:
        wiring.stale("twin"),
        start=MODELS + "/shared_start{seed}",
        manifest=DATA + "/manifests/{agent}.parquet",
        features=lambda wildcards: own_features(wildcards.agent),
    output:
        model=update(directory(MODELS + "/twins-{agent}{seed}")),
        receipt=update(wiring.receipt("twin", "agent", "seed")),
    log:
        wiring.log("twin", "agent", "seed"),
    threads: study.compute.threads * study.compute.processes
    resources:
        **wiring.resources(gpus=study.compute.gpus),
    params:
        wiring.arguments,
    shell:
        "captionlab job twin {params}"


rule average:
    """Average the twins' weights."""
    input:
        wiring.stale("average"),
        twins=of_agents(MODELS, "twins"),
    output:
        model=update(directory(MODELS + "/averaged{seed}")),
        receipt=update(wiring.receipt("average", "seed")),
    log:
        wiring.log("average", "seed"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job average {params}"


rule distil:
    """Distil each twin from the others."""
    input:
        wiring.stale("distil"),
        **(PLAYERS | {"pretrained": of_agents(MODELS, "twins")}),
    output:
        models=update(directory(of_agents(MODELS, "distillation"))),
        receipt=update(wiring.receipt("distil", "seed")),
    log:
        wiring.log("distil", "seed"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job distil {params}"


use rule score_fusion as score_rivals with:
    input:
        wiring.stale("score_fusion"),
        manifest=MANIFEST,
        manifests=expand(MANIFEST, dataset=AGENTS),
        features=lambda wildcards: wiring.features(study.scoring.clip, wildcards.dataset),
        captions=compared_captions,
    output:
        scores=update(SCORES + "/fusion-{dataset}-{group}{seed}.parquet"),
        receipt=update(wiring.receipt("score_fusion", "dataset", "group", "seed")),
    log:
        wiring.log("score_fusion", "dataset", "group", "seed"),


rule validate_agents:
    """Score one method's agents on the validation images."""
    input:
        wiring.stale("validate_agents"),
        **pool_features(),
        manifests=expand(MANIFEST, dataset=AGENTS),
        models=lambda wildcards: models_of(wildcards.method, wiring.seeds[0]),
    output:
        scores=update(SCORES + "/validation-{method}.parquet"),
        receipt=update(wiring.receipt("validate_agents", "method")),
    log:
        wiring.log("validate_agents", "method"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job validate_agents {params}"


rule costs:
    """Count the decoders and weights that each method runs."""
    input:
        wiring.stale("costs"),
        **{method: models_of(method, wiring.seeds[0]) for method in [*METHODS, *study.rivals]},
    output:
        costs=update(SCORES + "/costs.csv"),
        receipt=update(wiring.receipt("costs")),
    log:
        wiring.log("costs"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job costs {params}"


RIVALS = expand(SCORES + "/fusion-{dataset}-comparison{seed}.parquet", dataset=AGENTS, seed=wiring.seeds + GAME_SEEDS)
FUSION_TABLES = RESULTS + "/tables/{table}.{format}"


rule fusion_tables:
    """Write the comparison of the methods, and the tuned game's ablations."""
    input:
        wiring.stale("fusion_tables"),
        fusion=expand(SCORES + "/fusion-{dataset}{seed}.parquet", dataset=AGENTS, seed=wiring.seeds) + RIVALS,
        validation=expand(SCORES + "/validation-{method}.parquet", method=VALIDATED),
        costs=rules.costs.output.costs,
    output:
        tidy=update(expand(FUSION_TABLES, table=["fusion_comparison", "game_ablation"], format="csv")),
        shown=update(expand(FUSION_TABLES, table=["fusion_comparison", "game_ablation"], format=["md", "tex"])),
        receipt=update(wiring.receipt("fusion_tables")),
    log:
        wiring.log("fusion_tables"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job fusion_tables {params}"


rule fusion_comparison:
    """The default target, with the tuned game, its rivals and its ablations."""
    input:
        RESULTS + "/report.html",
