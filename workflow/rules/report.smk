TIDY = ["fusion", "agreement", *["diffusion"] * bool(study.diffusion), "claims", "likelihood", "acceptance"]
TIDY += ["new_words", "gap_closed", "seeds", *["categories"] * any(study.datasets[a].objects for a in AGENTS)]
SHOWN = [*TIDY, "examples_fusion", "examples_agreement", *["examples_diffusion"] * bool(study.diffusion)]
SHOWN.remove("seeds")

DIFFUSION_SEEDS = wiring.seeds if study.diffusion else []
COMPARED = wiring.compared(
    "diffusion_comparison", expand(SCORES + "/diffusion-comparison{seed}.parquet", seed=DIFFUSION_SEEDS)
)
SWEEP = rules.sweep_tables.output if study.diffusion else None


rule tables:
    """Turn per-image scores into tables with intervals, and test the papers' claims."""
    input:
        wiring.stale("tables"),
        fusion=expand(SCORES + "/fusion-{dataset}{seed}.parquet", dataset=AGENTS, seed=wiring.seeds),
        agreement=expand(SCORES + "/agreement{seed}.parquet", seed=wiring.seeds),
        diffusion=expand(SCORES + "/diffusion{seed}.parquet", seed=DIFFUSION_SEEDS),
        compared=COMPARED,
        rivals=wiring.compared("fusion_comparison", RIVALS),
        outside=expand(SCORES + "/outside-{name}.parquet", name=study.outside),
        likelihoods=expand(SCORES + "/likelihoods-{method}{seed}.parquet", method=METHODS[1:], seed=wiring.seeds),
        turns=expand(SCORES + "/turns-mhcg{seed}.parquet", seed=wiring.seeds),
    output:
        tidy=update(expand(RESULTS + "/tables/{table}.csv", table=TIDY)),
        shown=update(expand(RESULTS + "/tables/{table}.{format}", table=SHOWN, format=["md", "tex"])),
        metrics=update(RESULTS + "/metrics.json"),
        receipt=update(wiring.receipt("tables")),
    log:
        wiring.log("tables"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job tables {params}"


rule figures:
    """Draw Figure 3, the acceptance rates and the training curves."""
    input:
        wiring.stale("figures"),
        likelihood=RESULTS + "/tables/likelihood.csv",
        acceptance=RESULTS + "/tables/acceptance.csv",
        histories=expand(
            RESULTS + "/history/{model}{seed}.csv",
            model=[*expand("pretrain-{agent}", agent=AGENTS), *PUBLISHED * bool(study.diffusion)],
            seed=wiring.seeds[0],
        ),
    output:
        likelihood=report(update(RESULTS + "/figures/likelihood.png"), category="Figures"),
        acceptance=report(update(RESULTS + "/figures/acceptance.png"), category="Figures"),
        training=report(update(RESULTS + "/figures/training.png"), category="Figures"),
        receipt=update(wiring.receipt("figures")),
    log:
        wiring.log("figures"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job figures {params}"


rule report:
    """Gather the study into one self-contained page."""
    input:
        wiring.stale("report"),
        fusion=rules.tables.input.fusion,
        agreement=rules.tables.input.agreement,
        diffusion=rules.tables.input.diffusion,
        compared=COMPARED,
        rivals=wiring.compared("fusion_comparison", RIVALS),
        fusion_tables=wiring.compared("fusion_comparison", list(rules.fusion_tables.output.tidy)),
        sweep=wiring.compared("diffusion_comparison", [SWEEP.tidy] if SWEEP else []),
        sweep_figures=wiring.compared("diffusion_comparison", list(SWEEP.figures) if SWEEP else []),
        outside=rules.tables.input.outside,
        likelihoods=rules.tables.input.likelihoods,
        turns=rules.tables.input.turns,
        tables=rules.tables.output.tidy,
        figures=[rules.figures.output.likelihood, rules.figures.output.acceptance, rules.figures.output.training],
        manifests=rules.split.output.manifests,
        summary=rules.split.output.summary,
    output:
        page=report(update(RESULTS + "/report.html"), category="Report"),
        receipt=update(wiring.receipt("report")),
    log:
        wiring.log("report"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job report {params}"
