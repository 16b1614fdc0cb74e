rule score_fusion:
    """Score every agent on one test set."""
    input:
        wiring.stale("score_fusion"),
        manifest=MANIFEST,
        manifests=expand(MANIFEST, dataset=AGENTS),
        features=lambda wildcards: wiring.features(study.scoring.clip, wildcards.dataset),
        captions=of_agents(CAPTIONS, METHODS),
    output:
        scores=update(SCORES + "/fusion-{dataset}{seed}.parquet"),
        receipt=update(wiring.receipt("score_fusion", "dataset", "seed")),
    log:
        wiring.log("score_fusion", "dataset", "seed"),
    priority: 1
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job score_fusion {params}"


rule score_agreement:
    """Score the agents' captions of the game's images against each other."""
    input:
        wiring.stale("score_agreement"),
        captions=of_agents(CAPTIONS, METHODS),
        turns=SCORES + "/turns-mhcg{seed}.parquet",
    output:
        scores=update(SCORES + "/agreement{seed}.parquet"),
        receipt=update(wiring.receipt("score_agreement", "seed")),
    log:
        wiring.log("score_agreement", "seed"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job score_agreement {params}"


rule score_diffusion:
    """Score the diffusion captioners."""
    input:
        wiring.stale("score_diffusion"),
        manifest=MANIFEST.format(dataset=study.diffusion.dataset),
        features=wiring.features(study.scoring.clip, study.diffusion.dataset),
        captions=expand(CAPTIONS + "/{system}{{seed}}.json", system=SAMPLED),
    output:
        scores=update(SCORES + "/diffusion{seed}.parquet"),
        receipt=update(wiring.receipt("score_diffusion", "seed")),
    log:
        wiring.log("score_diffusion", "seed"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job score_diffusion {params}"


rule score_outside:
    """Score another system's caption file on the same test images."""
    input:
        wiring.stale("score_diffusion"),
        manifest=MANIFEST.format(dataset=study.diffusion.dataset),
        features=wiring.features(study.scoring.clip, study.diffusion.dataset),
    output:
        scores=update(SCORES + "/outside-{outside}.parquet"),
        receipt=update(wiring.receipt("score_diffusion", "outside")),
    log:
        wiring.log("score_diffusion", "outside"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job score_diffusion {params}"
