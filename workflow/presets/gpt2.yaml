# The paper's agents on a pretrained language model, with small's data, for two cores. Give the data's folder with
# --config data_root=DIR. The model is distilgpt2, which has six of GPT-2's twelve layers.
name: gpt2
seeds: [0]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai}

datasets:
  web:
    format: embeddings
    path: web
    encoder: clip
    pretrain: 3600
    game: 300
    val: 250
    test: 500
    note: >-
      web stands in for CC3M and is not CC3M: 12,000 web images as CLIP vectors, each with one model-labelled caption.
      Its agent learns from 3,600 of them.
  coco:
    format: karpathy
    path: coco
    benchmark: coco
    annotations: dataset_coco.json
    pretrain: 1250
    game: 300
    note: >-
      coco is a sample of 7,038 COCO photographs in the Karpathy format, not the Karpathy split: 6,288 for training,
      250 for validation and 500 for the test. 3,216 training images have one caption and show mostly people, vehicles
      and animals; about 4,900 images were squashed to a square, and 252 have lower-cased captions. Its scores are
      indicative beside published ones, not equal in kind. Its agent learns from 1,250 of the photographs.

agents:
  web:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: distilbert/distilgpt2, epochs: 3, lr: 3.0e-4}
  coco:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: distilbert/distilgpt2, epochs: 3, lr: 3.0e-4}

game: # LoRA, DER++'s weights and the rates are Table 6's. Small batches give so short a game more steps.
  rounds: 3
  epochs: 1
  batch_size: 10
  buffer: 1000
  monitored: 100

evaluation: {temperature: 0}

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, clip_s, siglip_s]

compute: {memory_mb: 11000}
