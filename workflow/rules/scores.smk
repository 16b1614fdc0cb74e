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
