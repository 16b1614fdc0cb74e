# The longer paper's object split, on small's COCO photographs. Give the data's folder with --config data_root=DIR.
name: objects
targets: [fusion_comparison]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai}

datasets:
  left:
    format: karpathy
    path: coco
    annotations: dataset_coco.json
    objects: {labels: instances.json, side: 0}
    game: 600
    note: >-
      left and right divide a sample of 7,038 COCO photographs by their objects. The sample is not the Karpathy split,
      and 3,216 of its training images have one caption. Scores are indicative beside published ones.
  right:
    format: karpathy
    path: coco
    annotations: dataset_coco.json
    objects: {labels: instances.json, side: 1}
    game: 600

agents:
  left:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 3000}
    decoder: {language_model: null, vocabulary: 1500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 12, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}
  right:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 3000}
    decoder: {language_model: null, vocabulary: 1500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 12, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}

game:
  rounds: 5
  proposals: 2
  epochs: 2
  decoder_lr: 5.0e-4
  adapter_lr: 1.0e-5
  lora_dropout: 0.0
  der_dropout: true # Only z has dropout here.
  buffer: 1000
  monitored: 200

fusion:
  methods: [mhcg_tuned, joint]

evaluation: {temperature: 0, beams: 3}

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, clip_s]
  bertscore_model: roberta-base
