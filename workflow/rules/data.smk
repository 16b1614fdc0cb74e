rule fetch:
    """Download what a dataset's folder lacks. The files are not outputs, so no tool deletes them."""
    input:
        wiring.stale("fetch"),
    output:
        fetched=update(DATA + "/fetched/{dataset}.json"),
        receipt=update(wiring.receipt("fetch", "dataset")),
    log:
        wiring.log("fetch", "dataset"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job fetch {params}"


rule scenes:
    """Draw a generated dataset."""
    input:
        wiring.stale("scenes"),
    output:
        scenes=update(directory(DATA + "/scenes/{dataset}")),
        receipt=update(wiring.receipt("scenes", "dataset")),
    log:
        wiring.log("scenes", "dataset"),
    threads: 1
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job scenes {params}"


rule split:
    """Deal every dataset's images to test, validation, game and pretraining."""
    input:
        wiring.stale("split"),
        scenes=[study.folder(name) for name, dataset in study.datasets.items() if not dataset.path],
        fetched=[f"{DATA}/fetched/{name}.json" for name, dataset in study.datasets.items() if dataset.download],
    output:
        manifests=update(expand(MANIFEST, dataset=study.datasets)),
        summary=update(RESULTS + "/data.json"),
        receipt=update(wiring.receipt("split")),
    log:
        wiring.log("split"),
    threads: study.compute.threads
    resources:
        **wiring.resources(gpus=0),
    params:
        wiring.arguments,
    shell:
        "captionlab job split {params}"
