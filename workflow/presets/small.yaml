# Real images and compact models, for two cores. Give the data's folder with --config data_root=DIR.
name: small
seeds: [0]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai, grid: 3}

datasets:
  web:
    format: embeddings
    path: web
    encoder: clip
    game: 800
    val: 500
    test: 1000
    note: >-
      web stands in for CC3M and is not CC3M: 12,000 web images as CLIP vectors, each with one model-labelled caption.
  coco:
    format: karpathy
    path: coco
    benchmark: coco
    annotations: dataset_coco.json
    game: 800
    shards: 4
    note: >-
      coco is a sample of 7,038 COCO photographs in the Karpathy format, not the Karpathy split: 6,288 for training,
      250 for validation and 500 for the test. 3,216 training images have one caption and show mostly people, vehicles
      and animals; about 4,900 images were squashed to a square, and 252 have lower-cased captions. Its scores are
      indicative beside published ones, not equal in kind.

agents:
  web:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}
  coco:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}

game:
  rounds: 5
  proposals: 2
  epochs: 2
  decoder_lr: 5.0e-4
  adapter_lr: 1.0e-5
  lora_dropout: 0.0
  buffer: 1000
  monitored: 200

fusion: # for the target fusion_comparison
  tuned: {lr: 2.0e-3}
  game_seeds: [1, 2]
  ablations: # All but the first start from a game of one round, which halves their cost.
    one_round: {change: {rounds: 1}}
    no_familiarity: {base: one_round, change: {familiarity: 0}}
    no_stories: {base: one_round, change: {stories: 0}}
    no_judge: {base: one_round, change: {judge: none}}
    papers_judge: {base: one_round, change: {judge: probvlm, judge_temperature: 1}}
    one_proposal: {base: one_round, change: {proposals: 1}}
    no_replay: {base: one_round, change: {replay: 0}}
    lora: {base: one_round, change: {lora_rank: 8}}
    quarter_pool: {base: one_round, change: {pool: 0.25, examples: 64, stories: 8}}

evaluation: {temperature: 0, beams: 3}

diffusion:
  dataset: coco
  encoder: clip
  model: {vocabulary: 2000, layers: 3, width: 192, heads: 4, dropout: 0.0, length: 16, epochs: 8, lr: 1.5e-3}
  sampling: {steps: 20, updates: 1, step_size: 0.1}
  comparison:
    model: {vocabulary: 2000, layers: 3, width: 192, heads: 4, dropout: 0.0, length: 16, epochs: 14, lr: 2.0e-3, weight_decay: 0.1}
    shorter: {autoregressive: 6} # Its validation loss rises after that.
    ablations:
      masked_patches: {system: masked, change: {patches: true}}

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, bertscore, clip_s, pac_s, refpac_s, siglip_s]
  bertscore_model: roberta-base
  diffusion_bertscore_model: roberta-base
