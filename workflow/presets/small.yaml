# Real images and compact models, for two cores. Give the data's folder with --config data_root=DIR.
name: small
seeds: [0, 1, 2]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai, grid: 3}
  laion: {model: ViT-B-32, pretrained: laion2b_s34b_b79k}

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
    adapter: &adapter {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: &decoder {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}

game: # The best of `tune.mhcg`'s trials.
  rounds: 5
  proposals: 1
  sampling: {temperature: 1.0}
  epochs: 1
  decoder_lr: 1.0e-3
  lora_rank: 128
  lora_alpha: 128
  lora_dropout: 0.0
  der_alpha: 0.001
  der_beta: 0.5
  buffer: 20000
  monitored: 200

finetune: {der_beta: 2.0} # The best of `tune.finetune`'s differs only in this.

fusion: # for the target fusion_comparison
  seeds: [0]
  game_seeds: [3, 4] # From the first seed's agents, as the rivals are.
  packllm_temperature: 0.03 # The best of six on validation.
  ablations:
    familiarity_alone: {change: {judge: none}}
    judge_alone: {change: {familiarity: 0}}
    greedy_judge: {change: {judge_temperature: 1.0e-6}}

evaluation: {temperature: 0, beams: 3}

diffusion:
  dataset: coco
  encoder: clip
  model: {vocabulary: 2000, layers: 3, width: 128, heads: 4, dropout: 0.0, length: 16, batch_size: 128}
  classifier: # Its learning curve takes one update a step, which is quicker.
    model: {embedding: 128, epochs: 64, lr: 2.0e-3, checks: {steps: 20, updates: 1, step_size: 0.07}}
    sampling: {steps: 20, updates: 3, step_size: 0.2, fluency: 0.6}
  classifier_free:
    model: {embedding: 32, noise: even, timesteps: 50, epochs: 160, lr: 3.0e-3, weight_decay: 0.05, checks: {steps: 25}}
    sampling: {steps: 25}
  comparison:
    seeds: [0]
    model: {vocabulary: 2000, layers: 3, width: 192, heads: 4, dropout: 0.0, length: 16, epochs: 14, lr: 2.0e-3, weight_decay: 0.1}
    shorter: {autoregressive: 6} # Its validation loss rises after that.
    ablations:
      masked_patches: {system: masked, change: {patches: true}}

systems:
  # What `captionlab train` makes, on each of two encoders.
  consensus: {kind: expected_cider, datasets: [coco], encoder: clip, needs: [pretrain-coco], seeds: [0]}
  compact_laion: {kind: clipcap, datasets: [coco], encoder: laion, adapter: *adapter, decoder: *decoder, seeds: [0]}
  consensus_laion: {kind: expected_cider, datasets: [coco], encoder: laion, needs: [compact_laion], seeds: [0]}
  # For diffusion_comparison: one caption in place of the consensus of 16, at the best temperature of each sweep.
  classifier_tuned_once: {kind: resampled, needs: [classifier_tuned], evaluation: {samples: 1, candidates: null}}
  classifier_free_tuned_once: {kind: resampled, needs: [classifier_free_tuned], evaluation: &once {samples: 1, candidates: null, temperature: 0.3}}
  masked_once: {kind: resampled, needs: [masked], evaluation: *once}
  autoregressive_once: {kind: resampled, needs: [autoregressive], evaluation: *once}
  autoregressive_beams: {kind: resampled, needs: [autoregressive], evaluation: {samples: 1, candidates: null, beams: 3}}

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, bertscore, clip_s, pac_s, refpac_s, siglip_s]
  bertscore_model: roberta-base
  diffusion_bertscore_model: roberta-base

tune: # The trials are in results/small/tuning. The first of each is Table 6 in a shorter game.
  mhcg:
    summary: gap_closed
    ranges:
      game.lora_rank: [8, 16, 64, 128]
      game.lora_alpha: [16, 32, 64, 128]
      game.decoder_lr: {low: 1.0e-4, high: 3.0e-3, log: true}
      game.der_alpha: {low: 0.001, high: 3.0, log: true}
      game.der_beta: {low: 0.05, high: 8.0, log: true}
      game.buffer: [1000, 5000, 20000]
      game.rounds: {low: 2, high: 5}
      game.epochs: {low: 1, high: 3}
      game.sampling.temperature: [0.3, 0.7, 1.0]
      game.proposals: {low: 1, high: 5}
      game.adapter_lr: [1.0e-6, 1.0e-5]
      game.der_dropout: [false]
    first:
      - [8, 16, 1.0e-4, 0.05, 0.05, 5000, 5, 2, 0.7, 1, 1.0e-6, false]
      - [8, 16, 5.0e-4, 0.05, 0.05, 1000, 5, 2, 0.7, 2, 1.0e-5, false]
      - [64, 128, 1.0e-3, 0.05, 1.0, 5000, 3, 2, 0.7, 3, 1.0e-6, false]
      - [64, 128, 1.0e-3, 0.05, 1.0, 20000, 3, 2, 0.3, 3, 1.0e-6, false]
      - [64, 128, 1.0e-3, 0.5, 2.0, 20000, 3, 2, 0.3, 3, 1.0e-6, false]
      - [64, 128, 1.0e-3, 0.005, 4.0, 20000, 3, 2, 0.7, 3, 1.0e-6, false]
      - [64, 128, 1.0e-3, 0.005, 1.0, 20000, 3, 2, 1.0, 3, 1.0e-6, false]
      - [128, 128, 1.0e-3, 0.001, 2.0, 20000, 5, 1, 1.0, 1, 1.0e-6, false]
      - [128, 128, 1.0e-3, 0.001, 0.5, 20000, 5, 1, 1.0, 1, 1.0e-6, false]
      - [64, 128, 2.0e-3, 0.001, 1.0, 20000, 2, 3, 1.0, 3, 1.0e-5, false]
      - [128, 128, 1.0e-3, 0.001, 0.5, 20000, 3, 2, 1.0, 2, 1.0e-6, false]
      - [128, 128, 2.0e-3, 0.001, 1.0, 20000, 3, 1, 1.0, 2, 1.0e-6, false]
  finetune:
    summary: gap_closed
    ranges:
      finetune.lora_rank: [8, 16, 64, 128]
      finetune.lora_alpha: [16, 32, 64, 128]
      finetune.decoder_lr: {low: 1.0e-4, high: 3.0e-3, log: true}
      finetune.der_alpha: {low: 0.001, high: 3.0, log: true}
      finetune.der_beta: {low: 0.05, high: 8.0, log: true}
      finetune.buffer: [1000, 5000, 20000]
      finetune.rounds: {low: 2, high: 5}
      finetune.epochs: {low: 1, high: 3}
      finetune.sampling.temperature: [0.3, 0.7, 1.0]
      finetune.der_dropout: [false]
    first:
      - [8, 16, 1.0e-4, 0.05, 0.05, 5000, 5, 2, 0.7, false]
      - [8, 16, 5.0e-4, 0.05, 0.05, 1000, 5, 2, 0.7, false]
      - [64, 128, 1.0e-3, 0.05, 1.0, 5000, 3, 2, 0.7, false]
      - [64, 128, 1.0e-3, 0.05, 1.0, 20000, 3, 2, 0.3, false]
      - [64, 128, 1.0e-3, 0.5, 2.0, 20000, 3, 2, 0.3, false]
      - [16, 32, 1.0e-3, 1.0, 1.0, 20000, 3, 2, 0.3, false]
      - [64, 128, 1.0e-3, 0.005, 4.0, 20000, 3, 2, 0.7, false]
      - [64, 128, 1.0e-3, 0.005, 1.0, 20000, 3, 2, 1.0, false]
      - [128, 128, 3.0e-4, 0.005, 2.0, 20000, 3, 2, 0.7, false]
      - [128, 128, 1.0e-3, 0.001, 2.0, 20000, 5, 1, 1.0, false]
      - [16, 128, 4.98e-4, 0.19, 0.178, 20000, 4, 1, 1.0, false]
      - [64, 128, 2.49e-3, 0.00426, 0.402, 20000, 5, 3, 1.0, false]
