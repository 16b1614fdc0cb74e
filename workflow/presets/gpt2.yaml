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
    pretrain: 5400
    game: 400
    val: 500
    test: 1000
    note: >-
      web stands in for CC3M and is not CC3M: 12,000 web images as CLIP vectors, each with one model-labelled caption.
      Its agent learns from 5,400 of them.
  coco:
    format: karpathy
    path: coco
    benchmark: coco
    annotations: dataset_coco.json
    pretrain: 1900
    game: 400
    note: >-
      coco is a sample of 7,038 COCO photographs in the Karpathy format, not the Karpathy split: 6,288 for training,
      250 for validation and 500 for the test. 3,216 training images have one caption and show mostly people, vehicles
      and animals; about 4,900 images were squashed to a square, and 252 have lower-cased captions. Its scores are
      indicative beside published ones, not equal in kind. Its agent learns from 1,900 of the photographs.

agents:
  web:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: distilbert/distilgpt2, epochs: 3, lr: 3.0e-4}
  coco:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: distilbert/distilgpt2, epochs: 3, lr: 3.0e-4}

game: # LoRA and DER++ are Table 6's.
  rounds: 4
  proposals: 2
  epochs: 2
  monitored: 200

evaluation: {temperature: 0, beams: 3}

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, bertscore, clip_s, pac_s, refpac_s, siglip_s]
  bertscore_model: roberta-base

tune:
  pretrain:
    ranges:
      agents.web.decoder.lr: [1.0e-4, 3.0e-4, 1.0e-3]
      agents.coco.decoder.lr: [1.0e-4, 3.0e-4, 1.0e-3]
    first: [[1.0e-4, 1.0e-4], [3.0e-4, 3.0e-4], [1.0e-3, 1.0e-3]]
  mhcg:
    summary: gap_closed
    ranges:
      game.decoder_lr: [1.0e-4, 1.0e-3]
      game.sampling.temperature: [0.3, 0.7]
      game.der_dropout: [false, true]
    first:
      - [1.0e-4, 0.7, true]
      - [1.0e-4, 0.7, false]
      - [1.0e-4, 0.3, false]
      - [1.0e-3, 0.7, false]
      - [1.0e-3, 0.3, false]
      - [1.0e-3, 0.3, true]
  finetune:
    summary: gap_closed
    ranges:
      finetune.decoder_lr: [1.0e-4, 1.0e-3]
      finetune.sampling.temperature: [0.3, 0.7]
      finetune.der_dropout: [false, true]
    first:
      - [1.0e-4, 0.7, true]
      - [1.0e-4, 0.7, false]
      - [1.0e-4, 0.3, false]
      - [1.0e-3, 0.7, false]
      - [1.0e-3, 0.3, false]
      - [1.0e-3, 0.3, true]
