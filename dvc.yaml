# Written by `captionlab sync` from the Snakemake rules and params.yaml. Do not edit.
stages:
  check:
    cmd: captionlab check
    params:
    - params.yaml:
    outs:
    - data/demo/fingerprints
    always_changed: true
  caption_agents-finetune:
    cmd: captionlab job caption_agents --wildcards method=finetune seed= --inputs pool_album=data/demo/features/clip/album.held.npy pool_album=data/demo/features/clip/shop.held.npy pool_shop=data/demo/features/clip/album.held.npy pool_shop=data/demo/features/clip/shop.held.npy manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet models=results/demo/models/finetune-album models=results/demo/models/finetune-shop --outputs captions=results/demo/captions/finetune-album captions=results/demo/captions/finetune-shop
    deps:
    - data/demo/fingerprints/caption_agents-finetune
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/shop.held.npy
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/models/finetune-album
    - results/demo/models/finetune-shop
    outs:
    - results/demo/captions/finetune-album:
        persist: true
    - results/demo/captions/finetune-shop:
        persist: true
    - data/demo/receipts/caption_agents-finetune.json:
        persist: true
  caption_agents-mhcg:
    cmd: captionlab job caption_agents --wildcards method=mhcg seed= --inputs pool_album=data/demo/features/clip/album.held.npy pool_album=data/demo/features/clip/shop.held.npy pool_shop=data/demo/features/clip/album.held.npy pool_shop=data/demo/features/clip/shop.held.npy manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet models=results/demo/models/mhcg-album models=results/demo/models/mhcg-shop --outputs captions=results/demo/captions/mhcg-album captions=results/demo/captions/mhcg-shop
    deps:
    - data/demo/fingerprints/caption_agents-mhcg
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/shop.held.npy
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/models/mhcg-album
    - results/demo/models/mhcg-shop
    outs:
    - results/demo/captions/mhcg-album:
        persist: true
    - results/demo/captions/mhcg-shop:
        persist: true
    - data/demo/receipts/caption_agents-mhcg.json:
        persist: true
  caption_agents-pretrain:
    cmd: captionlab job caption_agents --wildcards method=pretrain seed= --inputs pool_album=data/demo/features/clip/album.held.npy pool_album=data/demo/features/clip/shop.held.npy pool_shop=data/demo/features/clip/album.held.npy pool_shop=data/demo/features/clip/shop.held.npy manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet models=results/demo/models/pretrain-album models=results/demo/models/pretrain-shop --outputs captions=results/demo/captions/pretrain-album captions=results/demo/captions/pretrain-shop
    deps:
    - data/demo/fingerprints/caption_agents-pretrain
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/shop.held.npy
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/models/pretrain-album
    - results/demo/models/pretrain-shop
    outs:
    - results/demo/captions/pretrain-album:
        persist: true
    - results/demo/captions/pretrain-shop:
        persist: true
    - data/demo/receipts/caption_agents-pretrain.json:
        persist: true
  caption_diffusion-classifier:
    cmd: captionlab job caption_diffusion --wildcards system=classifier seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy model=results/demo/models/classifier --outputs captions=results/demo/captions/classifier.json
    deps:
    - data/demo/fingerprints/caption_diffusion-classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/models/classifier
    outs:
    - results/demo/captions/classifier.json:
        persist: true
    - data/demo/receipts/caption_diffusion-classifier.json:
        persist: true
  caption_diffusion-classifier_free:
    cmd: captionlab job caption_diffusion --wildcards system=classifier_free seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy model=results/demo/models/classifier_free --outputs captions=results/demo/captions/classifier_free.json
    deps:
    - data/demo/fingerprints/caption_diffusion-classifier_free
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/models/classifier_free
    outs:
    - results/demo/captions/classifier_free.json:
        persist: true
    - data/demo/receipts/caption_diffusion-classifier_free.json:
        persist: true
  caption_diffusion-classifier_unguided:
    cmd: captionlab job caption_diffusion --wildcards system=classifier_unguided seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy model=results/demo/models/classifier --outputs captions=results/demo/captions/classifier_unguided.json
    deps:
    - data/demo/fingerprints/caption_diffusion-classifier_unguided
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/models/classifier
    outs:
    - results/demo/captions/classifier_unguided.json:
        persist: true
    - data/demo/receipts/caption_diffusion-classifier_unguided.json:
        persist: true
  features-album-clip-0:
    cmd: captionlab job features --wildcards encoder=clip dataset=album part=0 --inputs manifest=data/demo/manifests/album.parquet --outputs features=data/demo/features/clip/album.0.npy
    deps:
    - data/demo/fingerprints/features-album-clip-0
    - data/demo/manifests/album.parquet
    outs:
    - data/demo/features/clip/album.0.npy:
        persist: true
    - data/demo/receipts/features-album-clip-0.json:
        persist: true
  features-album-clip-held:
    cmd: captionlab job features --wildcards encoder=clip dataset=album part=held --inputs manifest=data/demo/manifests/album.parquet --outputs features=data/demo/features/clip/album.held.npy
    deps:
    - data/demo/fingerprints/features-album-clip-held
    - data/demo/manifests/album.parquet
    outs:
    - data/demo/features/clip/album.held.npy:
        persist: true
    - data/demo/receipts/features-album-clip-held.json:
        persist: true
  features-shop-clip-0:
    cmd: captionlab job features --wildcards encoder=clip dataset=shop part=0 --inputs manifest=data/demo/manifests/shop.parquet --outputs features=data/demo/features/clip/shop.0.npy
    deps:
    - data/demo/fingerprints/features-shop-clip-0
    - data/demo/manifests/shop.parquet
    outs:
    - data/demo/features/clip/shop.0.npy:
        persist: true
    - data/demo/receipts/features-shop-clip-0.json:
        persist: true
  features-shop-clip-held:
    cmd: captionlab job features --wildcards encoder=clip dataset=shop part=held --inputs manifest=data/demo/manifests/shop.parquet --outputs features=data/demo/features/clip/shop.held.npy
    deps:
    - data/demo/fingerprints/features-shop-clip-held
    - data/demo/manifests/shop.parquet
    outs:
    - data/demo/features/clip/shop.held.npy:
        persist: true
    - data/demo/receipts/features-shop-clip-held.json:
        persist: true
  figures:
    cmd: captionlab job figures --inputs likelihood=results/demo/tables/likelihood.csv acceptance=results/demo/tables/acceptance.csv histories=results/demo/history/pretrain-album.csv histories=results/demo/history/pretrain-shop.csv histories=results/demo/history/classifier.csv histories=results/demo/history/classifier_free.csv --outputs likelihood=results/demo/figures/likelihood.png acceptance=results/demo/figures/acceptance.png training=results/demo/figures/training.png
    deps:
    - data/demo/fingerprints/figures
    - results/demo/tables/likelihood.csv
    - results/demo/tables/acceptance.csv
    - results/demo/history/pretrain-album.csv
    - results/demo/history/pretrain-shop.csv
    - results/demo/history/classifier.csv
    - results/demo/history/classifier_free.csv
    outs:
    - results/demo/figures/likelihood.png:
        persist: true
        cache: false
    - results/demo/figures/acceptance.png:
        persist: true
        cache: false
    - results/demo/figures/training.png:
        persist: true
        cache: false
    - data/demo/receipts/figures.json:
        persist: true
  game-finetune:
    cmd: captionlab job game --wildcards method=finetune seed= --inputs manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet pretrained=results/demo/models/pretrain-album pretrained=results/demo/models/pretrain-shop pool_album=data/demo/features/clip/album.held.npy pool_album=data/demo/features/clip/shop.held.npy pool_shop=data/demo/features/clip/album.held.npy pool_shop=data/demo/features/clip/shop.held.npy own_album=data/demo/features/clip/album.held.npy own_album=data/demo/features/clip/album.0.npy own_shop=data/demo/features/clip/shop.held.npy own_shop=data/demo/features/clip/shop.0.npy --outputs models=results/demo/models/finetune-album models=results/demo/models/finetune-shop likelihoods=results/demo/scores/likelihoods-finetune.parquet
    deps:
    - data/demo/fingerprints/game-finetune
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/models/pretrain-album
    - results/demo/models/pretrain-shop
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/shop.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/features/clip/shop.0.npy
    outs:
    - results/demo/models/finetune-album:
        persist: true
    - results/demo/models/finetune-shop:
        persist: true
    - results/demo/scores/likelihoods-finetune.parquet:
        persist: true
        cache: false
    - data/demo/receipts/game-finetune.json:
        persist: true
  game-mhcg:
    cmd: captionlab job game --wildcards method=mhcg seed= --inputs manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet pretrained=results/demo/models/pretrain-album pretrained=results/demo/models/pretrain-shop pool_album=data/demo/features/clip/album.held.npy pool_album=data/demo/features/clip/shop.held.npy pool_shop=data/demo/features/clip/album.held.npy pool_shop=data/demo/features/clip/shop.held.npy own_album=data/demo/features/clip/album.held.npy own_album=data/demo/features/clip/album.0.npy own_shop=data/demo/features/clip/shop.held.npy own_shop=data/demo/features/clip/shop.0.npy --outputs models=results/demo/models/mhcg-album models=results/demo/models/mhcg-shop likelihoods=results/demo/scores/likelihoods-mhcg.parquet turns=results/demo/scores/turns-mhcg.parquet
    deps:
    - data/demo/fingerprints/game-mhcg
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/models/pretrain-album
    - results/demo/models/pretrain-shop
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/shop.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/features/clip/shop.0.npy
    outs:
    - results/demo/models/mhcg-album:
        persist: true
    - results/demo/models/mhcg-shop:
        persist: true
    - results/demo/scores/likelihoods-mhcg.parquet:
        persist: true
        cache: false
    - results/demo/scores/turns-mhcg.parquet:
        persist: true
        cache: false
    - data/demo/receipts/game-mhcg.json:
        persist: true
  pretrain-album:
    cmd: captionlab job pretrain --wildcards agent=album seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy features=data/demo/features/clip/album.0.npy texts=data/demo/texts/album.pretrain.npy val_texts=data/demo/texts/album.val.npy --outputs model=results/demo/models/pretrain-album history=results/demo/history/pretrain-album.csv
    deps:
    - data/demo/fingerprints/pretrain-album
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/texts/album.pretrain.npy
    - data/demo/texts/album.val.npy
    outs:
    - results/demo/models/pretrain-album:
        persist: true
    - results/demo/history/pretrain-album.csv:
        persist: true
        cache: false
    - data/demo/receipts/pretrain-album.json:
        persist: true
  pretrain-shop:
    cmd: captionlab job pretrain --wildcards agent=shop seed= --inputs manifest=data/demo/manifests/shop.parquet features=data/demo/features/clip/shop.held.npy features=data/demo/features/clip/shop.0.npy texts=data/demo/texts/shop.pretrain.npy val_texts=data/demo/texts/shop.val.npy --outputs model=results/demo/models/pretrain-shop history=results/demo/history/pretrain-shop.csv
    deps:
    - data/demo/fingerprints/pretrain-shop
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - data/demo/features/clip/shop.0.npy
    - data/demo/texts/shop.pretrain.npy
    - data/demo/texts/shop.val.npy
    outs:
    - results/demo/models/pretrain-shop:
        persist: true
    - results/demo/history/pretrain-shop.csv:
        persist: true
        cache: false
    - data/demo/receipts/pretrain-shop.json:
        persist: true
  report:
    cmd: captionlab job report --inputs fusion=results/demo/scores/fusion-album.parquet fusion=results/demo/scores/fusion-shop.parquet agreement=results/demo/scores/agreement.parquet diffusion=results/demo/scores/diffusion.parquet likelihoods=results/demo/scores/likelihoods-finetune.parquet likelihoods=results/demo/scores/likelihoods-mhcg.parquet turns=results/demo/scores/turns-mhcg.parquet tables=results/demo/tables/fusion.csv tables=results/demo/tables/agreement.csv tables=results/demo/tables/diffusion.csv tables=results/demo/tables/claims.csv tables=results/demo/tables/likelihood.csv tables=results/demo/tables/acceptance.csv tables=results/demo/tables/new_words.csv tables=results/demo/tables/gap_closed.csv tables=results/demo/tables/seeds.csv figures=results/demo/figures/likelihood.png figures=results/demo/figures/acceptance.png figures=results/demo/figures/training.png manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet summary=results/demo/data.json --outputs page=results/demo/report.html
    deps:
    - data/demo/fingerprints/report
    - results/demo/scores/fusion-album.parquet
    - results/demo/scores/fusion-shop.parquet
    - results/demo/scores/agreement.parquet
    - results/demo/scores/diffusion.parquet
    - results/demo/scores/likelihoods-finetune.parquet
    - results/demo/scores/likelihoods-mhcg.parquet
    - results/demo/scores/turns-mhcg.parquet
    - results/demo/tables/fusion.csv
    - results/demo/tables/agreement.csv
    - results/demo/tables/diffusion.csv
    - results/demo/tables/claims.csv
    - results/demo/tables/likelihood.csv
    - results/demo/tables/acceptance.csv
    - results/demo/tables/new_words.csv
    - results/demo/tables/gap_closed.csv
    - results/demo/tables/seeds.csv
    - results/demo/figures/likelihood.png
    - results/demo/figures/acceptance.png
    - results/demo/figures/training.png
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/data.json
    outs:
    - results/demo/report.html:
        persist: true
    - data/demo/receipts/report.json:
        persist: true
  scenes-album:
    cmd: captionlab job scenes --wildcards dataset=album --outputs scenes=data/demo/scenes/album
    deps:
    - data/demo/fingerprints/scenes-album
    outs:
    - data/demo/scenes/album:
        persist: true
    - data/demo/receipts/scenes-album.json:
        persist: true
  scenes-shop:
    cmd: captionlab job scenes --wildcards dataset=shop --outputs scenes=data/demo/scenes/shop
    deps:
    - data/demo/fingerprints/scenes-shop
    outs:
    - data/demo/scenes/shop:
        persist: true
    - data/demo/receipts/scenes-shop.json:
        persist: true
  score_agreement:
    cmd: captionlab job score_agreement --wildcards seed= --inputs captions=results/demo/captions/pretrain-album captions=results/demo/captions/pretrain-shop captions=results/demo/captions/finetune-album captions=results/demo/captions/finetune-shop captions=results/demo/captions/mhcg-album captions=results/demo/captions/mhcg-shop turns=results/demo/scores/turns-mhcg.parquet --outputs scores=results/demo/scores/agreement.parquet
    deps:
    - data/demo/fingerprints/score_agreement
    - results/demo/captions/pretrain-album
    - results/demo/captions/pretrain-shop
    - results/demo/captions/finetune-album
    - results/demo/captions/finetune-shop
    - results/demo/captions/mhcg-album
    - results/demo/captions/mhcg-shop
    - results/demo/scores/turns-mhcg.parquet
    outs:
    - results/demo/scores/agreement.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score_agreement.json:
        persist: true
  score_diffusion:
    cmd: captionlab job score_diffusion --wildcards seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy captions=results/demo/captions/classifier.json captions=results/demo/captions/classifier_free.json captions=results/demo/captions/classifier_unguided.json --outputs scores=results/demo/scores/diffusion.parquet
    deps:
    - data/demo/fingerprints/score_diffusion
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/captions/classifier.json
    - results/demo/captions/classifier_free.json
    - results/demo/captions/classifier_unguided.json
    outs:
    - results/demo/scores/diffusion.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score_diffusion.json:
        persist: true
  score_fusion-album:
    cmd: captionlab job score_fusion --wildcards dataset=album seed= --inputs manifest=data/demo/manifests/album.parquet manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet features=data/demo/features/clip/album.held.npy captions=results/demo/captions/pretrain-album captions=results/demo/captions/pretrain-shop captions=results/demo/captions/finetune-album captions=results/demo/captions/finetune-shop captions=results/demo/captions/mhcg-album captions=results/demo/captions/mhcg-shop --outputs scores=results/demo/scores/fusion-album.parquet
    deps:
    - data/demo/fingerprints/score_fusion-album
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/captions/pretrain-album
    - results/demo/captions/pretrain-shop
    - results/demo/captions/finetune-album
    - results/demo/captions/finetune-shop
    - results/demo/captions/mhcg-album
    - results/demo/captions/mhcg-shop
    outs:
    - results/demo/scores/fusion-album.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score_fusion-album.json:
        persist: true
  score_fusion-shop:
    cmd: captionlab job score_fusion --wildcards dataset=shop seed= --inputs manifest=data/demo/manifests/shop.parquet manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet features=data/demo/features/clip/shop.held.npy captions=results/demo/captions/pretrain-album captions=results/demo/captions/pretrain-shop captions=results/demo/captions/finetune-album captions=results/demo/captions/finetune-shop captions=results/demo/captions/mhcg-album captions=results/demo/captions/mhcg-shop --outputs scores=results/demo/scores/fusion-shop.parquet
    deps:
    - data/demo/fingerprints/score_fusion-shop
    - data/demo/manifests/shop.parquet
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/captions/pretrain-album
    - results/demo/captions/pretrain-shop
    - results/demo/captions/finetune-album
    - results/demo/captions/finetune-shop
    - results/demo/captions/mhcg-album
    - results/demo/captions/mhcg-shop
    outs:
    - results/demo/scores/fusion-shop.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score_fusion-shop.json:
        persist: true
  split:
    cmd: captionlab job split --inputs scenes=data/demo/scenes/album scenes=data/demo/scenes/shop --outputs manifests=data/demo/manifests/album.parquet manifests=data/demo/manifests/shop.parquet summary=results/demo/data.json
    deps:
    - data/demo/fingerprints/split
    - data/demo/scenes/album
    - data/demo/scenes/shop
    outs:
    - data/demo/manifests/album.parquet:
        persist: true
    - data/demo/manifests/shop.parquet:
        persist: true
    - results/demo/data.json:
        persist: true
        cache: false
    - data/demo/receipts/split.json:
        persist: true
  tables:
    cmd: captionlab job tables --inputs fusion=results/demo/scores/fusion-album.parquet fusion=results/demo/scores/fusion-shop.parquet agreement=results/demo/scores/agreement.parquet diffusion=results/demo/scores/diffusion.parquet likelihoods=results/demo/scores/likelihoods-finetune.parquet likelihoods=results/demo/scores/likelihoods-mhcg.parquet turns=results/demo/scores/turns-mhcg.parquet --outputs tidy=results/demo/tables/fusion.csv tidy=results/demo/tables/agreement.csv tidy=results/demo/tables/diffusion.csv tidy=results/demo/tables/claims.csv tidy=results/demo/tables/likelihood.csv tidy=results/demo/tables/acceptance.csv tidy=results/demo/tables/new_words.csv tidy=results/demo/tables/gap_closed.csv tidy=results/demo/tables/seeds.csv shown=results/demo/tables/fusion.md shown=results/demo/tables/fusion.tex shown=results/demo/tables/agreement.md shown=results/demo/tables/agreement.tex shown=results/demo/tables/diffusion.md shown=results/demo/tables/diffusion.tex shown=results/demo/tables/claims.md shown=results/demo/tables/claims.tex shown=results/demo/tables/likelihood.md shown=results/demo/tables/likelihood.tex shown=results/demo/tables/acceptance.md shown=results/demo/tables/acceptance.tex shown=results/demo/tables/new_words.md shown=results/demo/tables/new_words.tex shown=results/demo/tables/gap_closed.md shown=results/demo/tables/gap_closed.tex shown=results/demo/tables/examples_fusion.md shown=results/demo/tables/examples_fusion.tex shown=results/demo/tables/examples_agreement.md shown=results/demo/tables/examples_agreement.tex shown=results/demo/tables/examples_diffusion.md shown=results/demo/tables/examples_diffusion.tex metrics=results/demo/metrics.json
    deps:
    - data/demo/fingerprints/tables
    - results/demo/scores/fusion-album.parquet
    - results/demo/scores/fusion-shop.parquet
    - results/demo/scores/agreement.parquet
    - results/demo/scores/diffusion.parquet
    - results/demo/scores/likelihoods-finetune.parquet
    - results/demo/scores/likelihoods-mhcg.parquet
    - results/demo/scores/turns-mhcg.parquet
    outs:
    - results/demo/tables/fusion.csv:
        persist: true
        cache: false
    - results/demo/tables/agreement.csv:
        persist: true
        cache: false
    - results/demo/tables/diffusion.csv:
        persist: true
        cache: false
    - results/demo/tables/claims.csv:
        persist: true
        cache: false
    - results/demo/tables/likelihood.csv:
        persist: true
        cache: false
    - results/demo/tables/acceptance.csv:
        persist: true
        cache: false
    - results/demo/tables/new_words.csv:
        persist: true
        cache: false
    - results/demo/tables/gap_closed.csv:
        persist: true
        cache: false
    - results/demo/tables/seeds.csv:
        persist: true
        cache: false
    - results/demo/tables/fusion.md:
        persist: true
        cache: false
    - results/demo/tables/fusion.tex:
        persist: true
        cache: false
    - results/demo/tables/agreement.md:
        persist: true
        cache: false
    - results/demo/tables/agreement.tex:
        persist: true
        cache: false
    - results/demo/tables/diffusion.md:
        persist: true
        cache: false
    - results/demo/tables/diffusion.tex:
        persist: true
        cache: false
    - results/demo/tables/claims.md:
        persist: true
        cache: false
    - results/demo/tables/claims.tex:
        persist: true
        cache: false
    - results/demo/tables/likelihood.md:
        persist: true
        cache: false
    - results/demo/tables/likelihood.tex:
        persist: true
        cache: false
    - results/demo/tables/acceptance.md:
        persist: true
        cache: false
    - results/demo/tables/acceptance.tex:
        persist: true
        cache: false
    - results/demo/tables/new_words.md:
        persist: true
        cache: false
    - results/demo/tables/new_words.tex:
        persist: true
        cache: false
    - results/demo/tables/gap_closed.md:
        persist: true
        cache: false
    - results/demo/tables/gap_closed.tex:
        persist: true
        cache: false
    - results/demo/tables/examples_fusion.md:
        persist: true
        cache: false
    - results/demo/tables/examples_fusion.tex:
        persist: true
        cache: false
    - results/demo/tables/examples_agreement.md:
        persist: true
        cache: false
    - results/demo/tables/examples_agreement.tex:
        persist: true
        cache: false
    - results/demo/tables/examples_diffusion.md:
        persist: true
        cache: false
    - results/demo/tables/examples_diffusion.tex:
        persist: true
        cache: false
    - results/demo/metrics.json:
        persist: true
        cache: false
    - data/demo/receipts/tables.json:
        persist: true
  text_features-album:
    cmd: captionlab job text_features --wildcards agent=album --inputs manifest=data/demo/manifests/album.parquet --outputs pretrain=data/demo/texts/album.pretrain.npy val=data/demo/texts/album.val.npy
    deps:
    - data/demo/fingerprints/text_features-album
    - data/demo/manifests/album.parquet
    outs:
    - data/demo/texts/album.pretrain.npy:
        persist: true
    - data/demo/texts/album.val.npy:
        persist: true
    - data/demo/receipts/text_features-album.json:
        persist: true
  text_features-shop:
    cmd: captionlab job text_features --wildcards agent=shop --inputs manifest=data/demo/manifests/shop.parquet --outputs pretrain=data/demo/texts/shop.pretrain.npy val=data/demo/texts/shop.val.npy
    deps:
    - data/demo/fingerprints/text_features-shop
    - data/demo/manifests/shop.parquet
    outs:
    - data/demo/texts/shop.pretrain.npy:
        persist: true
    - data/demo/texts/shop.val.npy:
        persist: true
    - data/demo/receipts/text_features-shop.json:
        persist: true
  train_diffusion-classifier:
    cmd: captionlab job train_diffusion --wildcards system=classifier seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy features=data/demo/features/clip/album.0.npy --outputs model=results/demo/models/classifier history=results/demo/history/classifier.csv
    deps:
    - data/demo/fingerprints/train_diffusion-classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    outs:
    - results/demo/models/classifier:
        persist: true
    - results/demo/history/classifier.csv:
        persist: true
        cache: false
    - data/demo/receipts/train_diffusion-classifier.json:
        persist: true
  train_diffusion-classifier_free:
    cmd: captionlab job train_diffusion --wildcards system=classifier_free seed= --inputs manifest=data/demo/manifests/album.parquet features=data/demo/features/clip/album.held.npy features=data/demo/features/clip/album.0.npy --outputs model=results/demo/models/classifier_free history=results/demo/history/classifier_free.csv
    deps:
    - data/demo/fingerprints/train_diffusion-classifier_free
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    outs:
    - results/demo/models/classifier_free:
        persist: true
    - results/demo/history/classifier_free.csv:
        persist: true
        cache: false
    - data/demo/receipts/train_diffusion-classifier_free.json:
        persist: true
metrics:
- results/demo/metrics.json
plots:
- results/demo/tables/likelihood.csv:
    x: round
    y: value
    template: scatter
- results/demo/tables/acceptance.csv:
    x: round
    y: value
    template: scatter
- results/demo/figures
