rule pretrain:
    """Train an agent's adapters and decoder on its own dataset."""
    input:
        wiring.stale("pretrain"),
        manifest=DATA + "/manifests/{agent}.parquet",
        features=lambda wildcards: own_features(wildcards.agent),
        texts=rules.text_features.output.pretrain,
        val_texts=rules.text_features.output.val,
    output:
        model=update(directory(MODELS + "/pretrain-{agent}{seed}")),
        history=update(RESULTS + "/history/pretrain-{agent}{seed}.csv"),
        receipt=update(wiring.receipt("pretrain", "agent", "seed")),
    log:
        wiring.log("pretrain", "agent", "seed"),
    priority: 2
    threads: study.compute.threads * study.compute.processes
    resources:
        **wiring.resources(gpus=study.compute.gpus),
    params:
        wiring.arguments,
    shell:
        "captionlab job pretrain {params}"


PLAYERS = {
    "manifests": expand(MANIFEST, dataset=AGENTS),
    "pretrained": of_agents(MODELS, "pretrain"),
    **pool_features(),
    **{f"own_{agent}": own_features(agent) for agent in AGENTS},
}


rule game:
    """Play the Metropolis-Hastings Captioning Game."""
    input:
        wiring.stale("game"),
        **PLAYERS,
    output:
        models=update(directory(of_agents(MODELS))),
        likelihoods=update(SCORES + "/likelihoods-{method}{seed}.parquet"),
        turns=update(SCORES + "/turns-{method}{seed}.parquet"),
        receipt=update(wiring.receipt("game", "method", "seed")),
    log:
        wiring.log("game", "method", "seed"),
    wildcard_constraints:
        method="mhcg|mhcg_psi",
    priority: 2
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job game {params}"


# The baseline: each agent learns every caption of its frozen partner.
use rule game as finetune with:
    output:
        models=update(directory(of_agents(MODELS))),
        likelihoods=update(SCORES + "/likelihoods-{method}{seed}.parquet"),
        receipt=update(wiring.receipt("game", "method", "seed")),
    wildcard_constraints:
        method="finetune",


rule caption_agents:
    """Caption the test sets and the game's images with one method's agents."""
    input:
        wiring.stale("caption_agents"),
        **pool_features(),
        manifests=expand(MANIFEST, dataset=AGENTS),
        models=lambda wildcards: models_of(wildcards.method, wildcards.seed),
    output:
        captions=update(directory(of_agents(CAPTIONS))),
        receipt=update(wiring.receipt("caption_agents", "method", "seed")),
    log:
        wiring.log("caption_agents", "method", "seed"),
    priority: 2
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job caption_agents {params}"
