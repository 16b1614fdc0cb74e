# Written by `captionlab sync` from params.yaml. Do not edit.
stages:
  check:
    cmd: captionlab check
    params:
    - params.yaml:
    outs:
    - data/demo/fingerprints
    always_changed: true
  scenes-album:
    cmd: captionlab job scenes-album
    deps:
    - data/demo/fingerprints/scenes-album
    outs:
    - data/demo/scenes/album:
        persist: true
    - data/demo/receipts/scenes-album.json:
        persist: true
  scenes-shop:
    cmd: captionlab job scenes-shop
    deps:
    - data/demo/fingerprints/scenes-shop
    outs:
    - data/demo/scenes/shop:
        persist: true
    - data/demo/receipts/scenes-shop.json:
        persist: true
  split:
    cmd: captionlab job split
    deps:
    - data/demo/fingerprints/split
    - data/demo/scenes/album
    - data/demo/scenes/shop
    outs:
    - data/demo/manifests/album.parquet:
        persist: true
    - data/demo/manifests/shop.parquet:
        persist: true
    - data/demo/manifests/terms.json:
        persist: true
    - results/demo/data.json:
        persist: true
        cache: false
    - data/demo/receipts/split.json:
        persist: true
  features-album-clip-held:
    cmd: captionlab job features-album-clip-held
    deps:
    - data/demo/fingerprints/features-album-clip-held
    - data/demo/manifests/album.parquet
    outs:
    - data/demo/features/clip/album.held.npy:
        persist: true
    - data/demo/receipts/features-album-clip-held.json:
        persist: true
  features-album-clip-0:
    cmd: captionlab job features-album-clip-0
    deps:
    - data/demo/fingerprints/features-album-clip-0
    - data/demo/manifests/album.parquet
    outs:
    - data/demo/features/clip/album.0.npy:
        persist: true
    - data/demo/receipts/features-album-clip-0.json:
        persist: true
  features-shop-clip-held:
    cmd: captionlab job features-shop-clip-held
    deps:
    - data/demo/fingerprints/features-shop-clip-held
    - data/demo/manifests/shop.parquet
    outs:
    - data/demo/features/clip/shop.held.npy:
        persist: true
    - data/demo/receipts/features-shop-clip-held.json:
        persist: true
  features-shop-clip-0:
    cmd: captionlab job features-shop-clip-0
    deps:
    - data/demo/fingerprints/features-shop-clip-0
    - data/demo/manifests/shop.parquet
    outs:
    - data/demo/features/clip/shop.0.npy:
        persist: true
    - data/demo/receipts/features-shop-clip-0.json:
        persist: true
  texts-album-clip-all:
    cmd: captionlab job texts-album-clip-all
    deps:
    - data/demo/fingerprints/texts-album-clip-all
    - data/demo/manifests/album.parquet
    outs:
    - data/demo/texts/clip/album.all.val.npy:
        persist: true
    - data/demo/texts/clip/album.all.pretrain.npy:
        persist: true
    - data/demo/receipts/texts-album-clip-all.json:
        persist: true
  texts-shop-clip-all:
    cmd: captionlab job texts-shop-clip-all
    deps:
    - data/demo/fingerprints/texts-shop-clip-all
    - data/demo/manifests/shop.parquet
    outs:
    - data/demo/texts/clip/shop.all.val.npy:
        persist: true
    - data/demo/texts/clip/shop.all.pretrain.npy:
        persist: true
    - data/demo/receipts/texts-shop-clip-all.json:
        persist: true
  pretrain-album:
    cmd: captionlab job pretrain-album
    deps:
    - data/demo/fingerprints/pretrain-album
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/texts/clip/album.all.val.npy
    - data/demo/texts/clip/album.all.pretrain.npy
    outs:
    - results/demo/models/pretrain-album:
        persist: true
    - results/demo/history/pretrain-album.csv:
        persist: true
        cache: false
    - data/demo/receipts/pretrain-album.json:
        persist: true
  pretrain-shop:
    cmd: captionlab job pretrain-shop
    deps:
    - data/demo/fingerprints/pretrain-shop
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - data/demo/features/clip/shop.0.npy
    - data/demo/texts/clip/shop.all.val.npy
    - data/demo/texts/clip/shop.all.pretrain.npy
    outs:
    - results/demo/models/pretrain-shop:
        persist: true
    - results/demo/history/pretrain-shop.csv:
        persist: true
        cache: false
    - data/demo/receipts/pretrain-shop.json:
        persist: true
  caption-test-pretrain:
    cmd: captionlab job caption-test-pretrain
    deps:
    - data/demo/fingerprints/caption-test-pretrain
    - results/demo/models/pretrain-album
    - results/demo/models/pretrain-shop
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/pretrain-album/album.test.json:
        persist: true
    - results/demo/captions/pretrain-album/album.game.json:
        persist: true
    - results/demo/captions/pretrain-album/shop.test.json:
        persist: true
    - results/demo/captions/pretrain-album/shop.game.json:
        persist: true
    - results/demo/captions/pretrain-shop/album.test.json:
        persist: true
    - results/demo/captions/pretrain-shop/album.game.json:
        persist: true
    - results/demo/captions/pretrain-shop/shop.test.json:
        persist: true
    - results/demo/captions/pretrain-shop/shop.game.json:
        persist: true
    - data/demo/receipts/caption-test-pretrain.json:
        persist: true
  score-test-pretrain:
    cmd: captionlab job score-test-pretrain
    deps:
    - data/demo/fingerprints/score-test-pretrain
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/captions/pretrain-album/album.test.json
    - results/demo/captions/pretrain-album/shop.test.json
    - results/demo/captions/pretrain-shop/album.test.json
    - results/demo/captions/pretrain-shop/shop.test.json
    outs:
    - results/demo/scores/test-pretrain.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-pretrain.json:
        persist: true
  caption-val-pretrain:
    cmd: captionlab job caption-val-pretrain
    deps:
    - data/demo/fingerprints/caption-val-pretrain
    - results/demo/models/pretrain-album
    - results/demo/models/pretrain-shop
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/pretrain-album/album.val.json:
        persist: true
    - results/demo/captions/pretrain-album/shop.val.json:
        persist: true
    - results/demo/captions/pretrain-shop/album.val.json:
        persist: true
    - results/demo/captions/pretrain-shop/shop.val.json:
        persist: true
    - data/demo/receipts/caption-val-pretrain.json:
        persist: true
  score-val-pretrain:
    cmd: captionlab job score-val-pretrain
    deps:
    - data/demo/fingerprints/score-val-pretrain
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/captions/pretrain-album/album.val.json
    - results/demo/captions/pretrain-album/shop.val.json
    - results/demo/captions/pretrain-shop/album.val.json
    - results/demo/captions/pretrain-shop/shop.val.json
    outs:
    - results/demo/scores/validation-pretrain.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-pretrain.json:
        persist: true
  finetune:
    cmd: captionlab job finetune
    deps:
    - data/demo/fingerprints/finetune
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/models/pretrain-album
    - data/demo/features/clip/shop.0.npy
    - results/demo/models/pretrain-shop
    outs:
    - results/demo/models/finetune-album:
        persist: true
    - results/demo/models/finetune-shop:
        persist: true
    - results/demo/history/finetune.csv:
        persist: true
        cache: false
    - results/demo/scores/likelihoods-finetune.parquet:
        persist: true
        cache: false
    - data/demo/receipts/finetune.json:
        persist: true
  caption-test-finetune:
    cmd: captionlab job caption-test-finetune
    deps:
    - data/demo/fingerprints/caption-test-finetune
    - results/demo/models/finetune-album
    - results/demo/models/finetune-shop
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/finetune-album/album.test.json:
        persist: true
    - results/demo/captions/finetune-album/album.game.json:
        persist: true
    - results/demo/captions/finetune-album/shop.test.json:
        persist: true
    - results/demo/captions/finetune-album/shop.game.json:
        persist: true
    - results/demo/captions/finetune-shop/album.test.json:
        persist: true
    - results/demo/captions/finetune-shop/album.game.json:
        persist: true
    - results/demo/captions/finetune-shop/shop.test.json:
        persist: true
    - results/demo/captions/finetune-shop/shop.game.json:
        persist: true
    - data/demo/receipts/caption-test-finetune.json:
        persist: true
  score-test-finetune:
    cmd: captionlab job score-test-finetune
    deps:
    - data/demo/fingerprints/score-test-finetune
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/captions/finetune-album/album.test.json
    - results/demo/captions/finetune-album/shop.test.json
    - results/demo/captions/finetune-shop/album.test.json
    - results/demo/captions/finetune-shop/shop.test.json
    outs:
    - results/demo/scores/test-finetune.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-finetune.json:
        persist: true
  caption-val-finetune:
    cmd: captionlab job caption-val-finetune
    deps:
    - data/demo/fingerprints/caption-val-finetune
    - results/demo/models/finetune-album
    - results/demo/models/finetune-shop
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/finetune-album/album.val.json:
        persist: true
    - results/demo/captions/finetune-album/shop.val.json:
        persist: true
    - results/demo/captions/finetune-shop/album.val.json:
        persist: true
    - results/demo/captions/finetune-shop/shop.val.json:
        persist: true
    - data/demo/receipts/caption-val-finetune.json:
        persist: true
  score-val-finetune:
    cmd: captionlab job score-val-finetune
    deps:
    - data/demo/fingerprints/score-val-finetune
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/captions/finetune-album/album.val.json
    - results/demo/captions/finetune-album/shop.val.json
    - results/demo/captions/finetune-shop/album.val.json
    - results/demo/captions/finetune-shop/shop.val.json
    outs:
    - results/demo/scores/validation-finetune.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-finetune.json:
        persist: true
  mhcg:
    cmd: captionlab job mhcg
    deps:
    - data/demo/fingerprints/mhcg
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/models/pretrain-album
    - data/demo/features/clip/shop.0.npy
    - results/demo/models/pretrain-shop
    outs:
    - results/demo/models/mhcg-album:
        persist: true
    - results/demo/models/mhcg-shop:
        persist: true
    - results/demo/history/mhcg.csv:
        persist: true
        cache: false
    - results/demo/scores/likelihoods-mhcg.parquet:
        persist: true
        cache: false
    - results/demo/scores/turns-mhcg.parquet:
        persist: true
        cache: false
    - data/demo/receipts/mhcg.json:
        persist: true
  caption-test-mhcg:
    cmd: captionlab job caption-test-mhcg
    deps:
    - data/demo/fingerprints/caption-test-mhcg
    - results/demo/models/mhcg-album
    - results/demo/models/mhcg-shop
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/mhcg-album/album.test.json:
        persist: true
    - results/demo/captions/mhcg-album/album.game.json:
        persist: true
    - results/demo/captions/mhcg-album/shop.test.json:
        persist: true
    - results/demo/captions/mhcg-album/shop.game.json:
        persist: true
    - results/demo/captions/mhcg-shop/album.test.json:
        persist: true
    - results/demo/captions/mhcg-shop/album.game.json:
        persist: true
    - results/demo/captions/mhcg-shop/shop.test.json:
        persist: true
    - results/demo/captions/mhcg-shop/shop.game.json:
        persist: true
    - data/demo/receipts/caption-test-mhcg.json:
        persist: true
  score-test-mhcg:
    cmd: captionlab job score-test-mhcg
    deps:
    - data/demo/fingerprints/score-test-mhcg
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/captions/mhcg-album/album.test.json
    - results/demo/captions/mhcg-album/shop.test.json
    - results/demo/captions/mhcg-shop/album.test.json
    - results/demo/captions/mhcg-shop/shop.test.json
    outs:
    - results/demo/scores/test-mhcg.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-mhcg.json:
        persist: true
  caption-val-mhcg:
    cmd: captionlab job caption-val-mhcg
    deps:
    - data/demo/fingerprints/caption-val-mhcg
    - results/demo/models/mhcg-album
    - results/demo/models/mhcg-shop
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/mhcg-album/album.val.json:
        persist: true
    - results/demo/captions/mhcg-album/shop.val.json:
        persist: true
    - results/demo/captions/mhcg-shop/album.val.json:
        persist: true
    - results/demo/captions/mhcg-shop/shop.val.json:
        persist: true
    - data/demo/receipts/caption-val-mhcg.json:
        persist: true
  score-val-mhcg:
    cmd: captionlab job score-val-mhcg
    deps:
    - data/demo/fingerprints/score-val-mhcg
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/captions/mhcg-album/album.val.json
    - results/demo/captions/mhcg-album/shop.val.json
    - results/demo/captions/mhcg-shop/album.val.json
    - results/demo/captions/mhcg-shop/shop.val.json
    outs:
    - results/demo/scores/validation-mhcg.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-mhcg.json:
        persist: true
  classifier:
    cmd: captionlab job classifier
    deps:
    - data/demo/fingerprints/classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    outs:
    - results/demo/models/classifier:
        persist: true
    - results/demo/history/classifier.csv:
        persist: true
        cache: false
    - data/demo/receipts/classifier.json:
        persist: true
  caption-test-classifier:
    cmd: captionlab job caption-test-classifier
    deps:
    - data/demo/fingerprints/caption-test-classifier
    - results/demo/models/classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    outs:
    - results/demo/captions/classifier/album.test.json:
        persist: true
    - data/demo/receipts/caption-test-classifier.json:
        persist: true
  score-test-classifier:
    cmd: captionlab job score-test-classifier
    deps:
    - data/demo/fingerprints/score-test-classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/captions/classifier/album.test.json
    outs:
    - results/demo/scores/test-classifier.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-classifier.json:
        persist: true
  caption-val-classifier:
    cmd: captionlab job caption-val-classifier
    deps:
    - data/demo/fingerprints/caption-val-classifier
    - results/demo/models/classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    outs:
    - results/demo/captions/classifier/album.val.json:
        persist: true
    - data/demo/receipts/caption-val-classifier.json:
        persist: true
  score-val-classifier:
    cmd: captionlab job score-val-classifier
    deps:
    - data/demo/fingerprints/score-val-classifier
    - data/demo/manifests/album.parquet
    - results/demo/captions/classifier/album.val.json
    outs:
    - results/demo/scores/validation-classifier.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-classifier.json:
        persist: true
  classifier_free:
    cmd: captionlab job classifier_free
    deps:
    - data/demo/fingerprints/classifier_free
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    outs:
    - results/demo/models/classifier_free:
        persist: true
    - results/demo/history/classifier_free.csv:
        persist: true
        cache: false
    - data/demo/receipts/classifier_free.json:
        persist: true
  caption-test-classifier_free:
    cmd: captionlab job caption-test-classifier_free
    deps:
    - data/demo/fingerprints/caption-test-classifier_free
    - results/demo/models/classifier_free
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    outs:
    - results/demo/captions/classifier_free/album.test.json:
        persist: true
    - data/demo/receipts/caption-test-classifier_free.json:
        persist: true
  score-test-classifier_free:
    cmd: captionlab job score-test-classifier_free
    deps:
    - data/demo/fingerprints/score-test-classifier_free
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/captions/classifier_free/album.test.json
    outs:
    - results/demo/scores/test-classifier_free.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-classifier_free.json:
        persist: true
  caption-val-classifier_free:
    cmd: captionlab job caption-val-classifier_free
    deps:
    - data/demo/fingerprints/caption-val-classifier_free
    - results/demo/models/classifier_free
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    outs:
    - results/demo/captions/classifier_free/album.val.json:
        persist: true
    - data/demo/receipts/caption-val-classifier_free.json:
        persist: true
  score-val-classifier_free:
    cmd: captionlab job score-val-classifier_free
    deps:
    - data/demo/fingerprints/score-val-classifier_free
    - data/demo/manifests/album.parquet
    - results/demo/captions/classifier_free/album.val.json
    outs:
    - results/demo/scores/validation-classifier_free.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-classifier_free.json:
        persist: true
  caption-test-classifier_unguided:
    cmd: captionlab job caption-test-classifier_unguided
    deps:
    - data/demo/fingerprints/caption-test-classifier_unguided
    - results/demo/models/classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    outs:
    - results/demo/captions/classifier_unguided/album.test.json:
        persist: true
    - data/demo/receipts/caption-test-classifier_unguided.json:
        persist: true
  score-test-classifier_unguided:
    cmd: captionlab job score-test-classifier_unguided
    deps:
    - data/demo/fingerprints/score-test-classifier_unguided
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/captions/classifier_unguided/album.test.json
    outs:
    - results/demo/scores/test-classifier_unguided.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-classifier_unguided.json:
        persist: true
  caption-val-classifier_unguided:
    cmd: captionlab job caption-val-classifier_unguided
    deps:
    - data/demo/fingerprints/caption-val-classifier_unguided
    - results/demo/models/classifier
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    outs:
    - results/demo/captions/classifier_unguided/album.val.json:
        persist: true
    - data/demo/receipts/caption-val-classifier_unguided.json:
        persist: true
  score-val-classifier_unguided:
    cmd: captionlab job score-val-classifier_unguided
    deps:
    - data/demo/fingerprints/score-val-classifier_unguided
    - data/demo/manifests/album.parquet
    - results/demo/captions/classifier_unguided/album.val.json
    outs:
    - results/demo/scores/validation-classifier_unguided.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-classifier_unguided.json:
        persist: true
  retrieval:
    cmd: captionlab job retrieval
    deps:
    - data/demo/fingerprints/retrieval
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/features/clip/album.0.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - data/demo/features/clip/shop.0.npy
    outs:
    - results/demo/models/retrieval:
        persist: true
    - data/demo/receipts/retrieval.json:
        persist: true
  caption-test-retrieval:
    cmd: captionlab job caption-test-retrieval
    deps:
    - data/demo/fingerprints/caption-test-retrieval
    - results/demo/models/retrieval
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/retrieval/album.test.json:
        persist: true
    - results/demo/captions/retrieval/shop.test.json:
        persist: true
    - data/demo/receipts/caption-test-retrieval.json:
        persist: true
  score-test-retrieval:
    cmd: captionlab job score-test-retrieval
    deps:
    - data/demo/fingerprints/score-test-retrieval
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/captions/retrieval/album.test.json
    - results/demo/captions/retrieval/shop.test.json
    outs:
    - results/demo/scores/test-retrieval.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-test-retrieval.json:
        persist: true
  caption-val-retrieval:
    cmd: captionlab job caption-val-retrieval
    deps:
    - data/demo/fingerprints/caption-val-retrieval
    - results/demo/models/retrieval
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    outs:
    - results/demo/captions/retrieval/album.val.json:
        persist: true
    - results/demo/captions/retrieval/shop.val.json:
        persist: true
    - data/demo/receipts/caption-val-retrieval.json:
        persist: true
  score-val-retrieval:
    cmd: captionlab job score-val-retrieval
    deps:
    - data/demo/fingerprints/score-val-retrieval
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/captions/retrieval/album.val.json
    - results/demo/captions/retrieval/shop.val.json
    outs:
    - results/demo/scores/validation-retrieval.parquet:
        persist: true
        cache: false
    - data/demo/receipts/score-val-retrieval.json:
        persist: true
  agreement:
    cmd: captionlab job agreement
    deps:
    - data/demo/fingerprints/agreement
    - results/demo/scores/turns-mhcg.parquet
    - results/demo/captions/pretrain-album/album.game.json
    - results/demo/captions/pretrain-album/shop.game.json
    - results/demo/captions/pretrain-shop/album.game.json
    - results/demo/captions/pretrain-shop/shop.game.json
    - results/demo/captions/finetune-album/album.game.json
    - results/demo/captions/finetune-album/shop.game.json
    - results/demo/captions/finetune-shop/album.game.json
    - results/demo/captions/finetune-shop/shop.game.json
    - results/demo/captions/mhcg-album/album.game.json
    - results/demo/captions/mhcg-album/shop.game.json
    - results/demo/captions/mhcg-shop/album.game.json
    - results/demo/captions/mhcg-shop/shop.game.json
    outs:
    - results/demo/scores/agreement.parquet:
        persist: true
        cache: false
    - data/demo/receipts/agreement.json:
        persist: true
  draw:
    cmd: captionlab job draw
    deps:
    - data/demo/fingerprints/draw
    - results/demo/models/pretrain-album
    - data/demo/manifests/album.parquet
    - data/demo/features/clip/album.held.npy
    - results/demo/captions/pretrain-album/album.test.json
    - results/demo/captions/pretrain-album/album.val.json
    - data/demo/manifests/shop.parquet
    - data/demo/features/clip/shop.held.npy
    - results/demo/captions/pretrain-album/shop.test.json
    - results/demo/captions/pretrain-album/shop.val.json
    - results/demo/models/pretrain-shop
    - results/demo/captions/pretrain-shop/album.test.json
    - results/demo/captions/pretrain-shop/album.val.json
    - results/demo/captions/pretrain-shop/shop.test.json
    - results/demo/captions/pretrain-shop/shop.val.json
    - results/demo/models/mhcg-album
    - results/demo/captions/mhcg-album/album.test.json
    - results/demo/captions/mhcg-album/album.val.json
    - results/demo/captions/mhcg-album/shop.test.json
    - results/demo/captions/mhcg-album/shop.val.json
    - results/demo/models/mhcg-shop
    - results/demo/captions/mhcg-shop/album.test.json
    - results/demo/captions/mhcg-shop/album.val.json
    - results/demo/captions/mhcg-shop/shop.test.json
    - results/demo/captions/mhcg-shop/shop.val.json
    outs:
    - results/demo/scores/drawing.parquet:
        persist: true
        cache: false
    - results/demo/figures/drawings.png:
        persist: true
        cache: false
    - data/demo/receipts/draw.json:
        persist: true
  drawing-table:
    cmd: captionlab job drawing-table
    deps:
    - data/demo/fingerprints/drawing-table
    - results/demo/scores/drawing.parquet
    outs:
    - results/demo/tables/drawing.csv:
        persist: true
        cache: false
    - results/demo/tables/drawing.md:
        persist: true
        cache: false
    - results/demo/tables/drawing.tex:
        persist: true
        cache: false
    - data/demo/receipts/drawing-table.json:
        persist: true
  tables:
    cmd: captionlab job tables
    deps:
    - data/demo/fingerprints/tables
    - results/demo/history/pretrain-album.csv
    - results/demo/history/pretrain-shop.csv
    - results/demo/history/classifier.csv
    - results/demo/history/classifier_free.csv
    - results/demo/scores/test-pretrain.parquet
    - results/demo/scores/validation-pretrain.parquet
    - results/demo/scores/test-finetune.parquet
    - results/demo/scores/validation-finetune.parquet
    - results/demo/scores/test-mhcg.parquet
    - results/demo/scores/validation-mhcg.parquet
    - results/demo/scores/test-classifier.parquet
    - results/demo/scores/validation-classifier.parquet
    - results/demo/scores/test-classifier_free.parquet
    - results/demo/scores/validation-classifier_free.parquet
    - results/demo/scores/test-classifier_unguided.parquet
    - results/demo/scores/validation-classifier_unguided.parquet
    - results/demo/scores/test-retrieval.parquet
    - results/demo/scores/validation-retrieval.parquet
    - results/demo/scores/agreement.parquet
    - results/demo/scores/likelihoods-finetune.parquet
    - results/demo/scores/likelihoods-mhcg.parquet
    - results/demo/scores/turns-mhcg.parquet
    outs:
    - results/demo/metrics.json:
        persist: true
        cache: false
    - results/demo/tables/leaderboard.csv:
        persist: true
        cache: false
    - results/demo/tables/leaderboard.md:
        persist: true
        cache: false
    - results/demo/tables/leaderboard.tex:
        persist: true
        cache: false
    - results/demo/tables/seeds.csv:
        persist: true
        cache: false
    - results/demo/tables/claims.csv:
        persist: true
        cache: false
    - results/demo/tables/claims.md:
        persist: true
        cache: false
    - results/demo/tables/claims.tex:
        persist: true
        cache: false
    - results/demo/tables/fusion.csv:
        persist: true
        cache: false
    - results/demo/tables/fusion.md:
        persist: true
        cache: false
    - results/demo/tables/fusion.tex:
        persist: true
        cache: false
    - results/demo/tables/agreement.csv:
        persist: true
        cache: false
    - results/demo/tables/agreement.md:
        persist: true
        cache: false
    - results/demo/tables/agreement.tex:
        persist: true
        cache: false
    - results/demo/tables/likelihood.csv:
        persist: true
        cache: false
    - results/demo/tables/likelihood.md:
        persist: true
        cache: false
    - results/demo/tables/likelihood.tex:
        persist: true
        cache: false
    - results/demo/tables/acceptance.csv:
        persist: true
        cache: false
    - results/demo/tables/acceptance.md:
        persist: true
        cache: false
    - results/demo/tables/acceptance.tex:
        persist: true
        cache: false
    - results/demo/tables/new_words.csv:
        persist: true
        cache: false
    - results/demo/tables/new_words.md:
        persist: true
        cache: false
    - results/demo/tables/new_words.tex:
        persist: true
        cache: false
    - results/demo/tables/gap_closed.csv:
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
    - results/demo/tables/diffusion.csv:
        persist: true
        cache: false
    - results/demo/tables/diffusion.md:
        persist: true
        cache: false
    - results/demo/tables/diffusion.tex:
        persist: true
        cache: false
    - results/demo/tables/examples_diffusion.md:
        persist: true
        cache: false
    - results/demo/tables/examples_diffusion.tex:
        persist: true
        cache: false
    - data/demo/receipts/tables.json:
        persist: true
  figures:
    cmd: captionlab job figures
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
  report:
    cmd: captionlab job report
    deps:
    - data/demo/fingerprints/report
    - results/demo/history/pretrain-album.csv
    - results/demo/history/pretrain-shop.csv
    - results/demo/history/classifier.csv
    - results/demo/history/classifier_free.csv
    - results/demo/scores/test-pretrain.parquet
    - results/demo/scores/validation-pretrain.parquet
    - results/demo/scores/test-finetune.parquet
    - results/demo/scores/validation-finetune.parquet
    - results/demo/scores/test-mhcg.parquet
    - results/demo/scores/validation-mhcg.parquet
    - results/demo/scores/test-classifier.parquet
    - results/demo/scores/validation-classifier.parquet
    - results/demo/scores/test-classifier_free.parquet
    - results/demo/scores/validation-classifier_free.parquet
    - results/demo/scores/test-classifier_unguided.parquet
    - results/demo/scores/validation-classifier_unguided.parquet
    - results/demo/scores/test-retrieval.parquet
    - results/demo/scores/validation-retrieval.parquet
    - results/demo/scores/agreement.parquet
    - results/demo/scores/likelihoods-finetune.parquet
    - results/demo/scores/likelihoods-mhcg.parquet
    - results/demo/scores/turns-mhcg.parquet
    - results/demo/metrics.json
    - results/demo/tables/leaderboard.csv
    - results/demo/tables/leaderboard.md
    - results/demo/tables/leaderboard.tex
    - results/demo/tables/seeds.csv
    - results/demo/tables/claims.csv
    - results/demo/tables/claims.md
    - results/demo/tables/claims.tex
    - results/demo/tables/fusion.csv
    - results/demo/tables/fusion.md
    - results/demo/tables/fusion.tex
    - results/demo/tables/agreement.csv
    - results/demo/tables/agreement.md
    - results/demo/tables/agreement.tex
    - results/demo/tables/likelihood.csv
    - results/demo/tables/likelihood.md
    - results/demo/tables/likelihood.tex
    - results/demo/tables/acceptance.csv
    - results/demo/tables/acceptance.md
    - results/demo/tables/acceptance.tex
    - results/demo/tables/new_words.csv
    - results/demo/tables/new_words.md
    - results/demo/tables/new_words.tex
    - results/demo/tables/gap_closed.csv
    - results/demo/tables/gap_closed.md
    - results/demo/tables/gap_closed.tex
    - results/demo/tables/examples_fusion.md
    - results/demo/tables/examples_fusion.tex
    - results/demo/tables/examples_agreement.md
    - results/demo/tables/examples_agreement.tex
    - results/demo/tables/diffusion.csv
    - results/demo/tables/diffusion.md
    - results/demo/tables/diffusion.tex
    - results/demo/tables/examples_diffusion.md
    - results/demo/tables/examples_diffusion.tex
    - results/demo/figures/likelihood.png
    - results/demo/figures/acceptance.png
    - results/demo/figures/training.png
    - results/demo/figures/drawings.png
    - results/demo/tables/drawing.csv
    - data/demo/manifests/album.parquet
    - data/demo/manifests/shop.parquet
    - results/demo/data.json
    outs:
    - results/demo/report.html:
        persist: true
    - results/demo/provenance.json:
        persist: true
        cache: false
    - data/demo/receipts/report.json:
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
