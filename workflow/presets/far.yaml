# Two agents that know unlike pictures: small's COCO agent, and one for aerial views. Give the data's folder with
# --config data_root=DIR.
name: far
targets: [fusion_comparison]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai}

datasets:
  coco:
    format: karpathy
    path: coco
    annotations: dataset_coco.json
    game: 800
    note: >-
      coco is a sample of 7,038 COCO photographs in the Karpathy format, not the Karpathy split, and 3,216 of its training
      images have one caption. Scores are indicative beside published ones.
  aerial:
    format: karpathy
    path: aerial
    annotations: dataset_ucm.json
    images: images
    game: 400
    note: >-
      aerial is UCM-Captions in its public split, with 400 training images set aside for the game. It is very repetitive:
      576 of its 1,050 test captions occur word for word in training.

agents:
  coco:
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}
  aerial:
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}

game: # `small`'s best.
  rounds: 5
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

finetune: {der_beta: 2.0}

fusion:
  methods: [mhcg_tuned]
  game_seeds: [1, 2]
  ablations: # Each at full length.
    familiarity_alone: {change: {judge: none}}
    judge_alone: {change: {familiarity: 0}}
    greedy_judge: {change: {judge_temperature: 1.0e-6}}

evaluation: {temperature: 0, beams: 3}

scoring:
  fusion: [bleu4, meteor, cider, clip_s]
  bertscore_model: roberta-base
