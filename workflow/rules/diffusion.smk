rule train_diffusion:
    """Train a diffusion captioner, or its autoregressive rival."""
    input:
        wiring.stale("train_diffusion"),
        manifest=MANIFEST.format(dataset=study.diffusion.dataset),
        features=wiring.features(study.diffusion.encoder, study.diffusion.dataset, pretraining=True),
    output:
        model=update(directory(MODELS + "/{system}{seed}")),
        history=update(RESULTS + "/history/{system}{seed}.csv"),
        receipt=update(wiring.receipt("train_diffusion", "system", "seed")),
    log:
        wiring.log("train_diffusion", "system", "seed"),
    threads: study.compute.threads * study.compute.processes
    resources:
        **wiring.resources(gpus=study.compute.gpus),
    params:
        wiring.arguments,
    shell:
        "captionlab job train_diffusion {params}"


rule caption_diffusion:
    """Sample captions of the test images. `classifier_unguided` is `classifier` with guidance off."""
    input:
        wiring.stale("caption_diffusion"),
        manifest=MANIFEST.format(dataset=study.diffusion.dataset),
        features=wiring.features(study.diffusion.encoder, study.diffusion.dataset),
        model=lambda wildcards: MODELS + "/" + wildcards.system.removesuffix("_unguided") + wildcards.seed,
    output:
        captions=update(CAPTIONS + "/{system}{seed}.json"),
        receipt=update(wiring.receipt("caption_diffusion", "system", "seed")),
    log:
        wiring.log("caption_diffusion", "system", "seed"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job caption_diffusion {params}"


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
