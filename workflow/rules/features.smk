rule features:
    """Encode a dataset's held-out and game images, or one shard of its pretraining images."""
    input:
        wiring.stale("features"),
        manifest=MANIFEST,
    output:
        features=update(DATA + "/features/{encoder}/{dataset}.{part}.npy"),
        receipt=update(wiring.receipt("features", "encoder", "dataset", "part")),
    log:
        wiring.log("features", "encoder", "dataset", "part"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job features {params}"


rule text_features:
    """Encode the captions for an agent's adapters."""
    input:
        wiring.stale("text_features"),
        manifest=DATA + "/manifests/{agent}.parquet",
    output:
        pretrain=update(DATA + "/texts/{agent}.pretrain.npy"),
        val=update(DATA + "/texts/{agent}.val.npy"),
        receipt=update(wiring.receipt("text_features", "agent")),
    log:
        wiring.log("text_features", "agent"),
    threads: study.compute.threads
    resources:
        **wiring.resources(),
    params:
        wiring.arguments,
    shell:
        "captionlab job text_features {params}"
