# The target diffusion_comparison. Its systems are trained and sampled by the rules of diffusion.smk.


use rule score_diffusion as score_comparison with:
    input:
        wiring.stale("score_diffusion"),
        manifest=MANIFEST.format(dataset=study.diffusion.dataset),
        features=wiring.features(study.scoring.clip, study.diffusion.dataset),
        captions=expand(CAPTIONS + "/{system}{{seed}}.json", system=TUNED),
    output:
        scores=update(SCORES + "/diffusion-{group}{seed}.parquet"),
        receipt=update(wiring.receipt("score_diffusion", "group", "seed")),
    log:
        wiring.log("score_diffusion", "group", "seed"),


rule sweep_diffusion:
    """Caption the validation images with one sampling setting changed at a time."""
    input:
        wiring.stale("sweep_diffusion"),
        manifest=MANIFEST.format(dataset=study.diffusion.dataset),
        features=wiring.features(study.diffusion.encoder, study.diffusion.dataset),
        model=MODELS + "/{system}" + wiring.seeds[0],
    output:
        scores=update(SCORES + "/sweep-{system}.parquet"),
        receipt=update(wiring.receipt("sweep_diffusion", "system")),
    log:
        wiring.log("sweep_diffusion", "system"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job sweep_diffusion {params}"


rule sweep_tables:
    """Write the ablation table, and draw quality against steps, time and diversity."""
    input:
        wiring.stale("sweep_tables"),
        sweeps=expand(SCORES + "/sweep-{system}.parquet", system=SWEPT),
    output:
        tidy=update(RESULTS + "/tables/ablation.csv"),
        markdown=update(RESULTS + "/tables/ablation.md"),
        latex=update(RESULTS + "/tables/ablation.tex"),
        figures=update(expand(RESULTS + "/figures/{name}.png", name=["steps", "diversity", "emergence"])),
        receipt=update(wiring.receipt("sweep_tables")),
    log:
        wiring.log("sweep_tables"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job sweep_tables {params}"


rule diffusion_comparison:
    """The default target, with the tuned diffusion captioners, their rivals and their ablations."""
    input:
        RESULTS + "/report.html",
