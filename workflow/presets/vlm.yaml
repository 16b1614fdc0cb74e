# SmolVLM, fine-tuned on COCO, plays a compact agent that knows aerial pictures. Give the data's folder with
# --config data_root=DIR. The two share no encoder, tokenizer or architecture.
name: vlm
targets: [fusion_comparison]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai}
  laion: {model: ViT-B-32, pretrained: laion2b_s34b_b79k}

datasets:
  coco:
    format: karpathy
    path: coco
    annotations: dataset_coco.json
    min_captions: 5
    pretrain: 600
    game: 200
    val: 100
    note: >-
      coco is a sample of 7,038 COCO photographs in the Karpathy format, not the Karpathy split, and most were squashed to a
      square. Its agent learns from 600 of them, and the game has 200 others. SmolVLM's own training data may hold the 500 test images.
  aerial:
    format: karpathy
    path: aerial
    annotations: dataset_ucm.json
    images: images
    game: 400
    val: 100
    note: >-
      aerial is UCM-Captions in its public split, with 400 training images set aside for the game. It is very repetitive:
      576 of its 1,050 test captions occur word for word in training.

agents:
  coco:
    kind: pretrained
    model: HuggingFaceTB/SmolVLM-256M-Instruct
    encoder: laion # Only to judge with.
    lr: 8.0e-4
    val_pictures: 20
  aerial:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, max_tokens: 64, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}

systems:
  retrieval: {kind: retrieval}

game: # Untuned, and near `small`'s best. SmolVLM makes 1,200 passes over a picture, and 1,860 in the tuned game.
  rounds: 1
  sampling: {temperature: 0.7}
  epochs: 10
  picture_epochs: 1
  batch_size: 8
  decoder_lr: 8.0e-4
  lora_rank: 128
  lora_alpha: 128
  lora_dropout: 0.0
  der_alpha: 0
  der_beta: 0.5
  buffer: 600
  monitored: 20

fusion:
  methods: [mhcg_tuned]
  tuned: {rounds: 1, lr: 2.0e-3, sampling: {temperature: 0.7}, stories: 4, examples: 72, picture_buffer: 600}

evaluation: {temperature: 0, beams: 3}

scoring:
  fusion: [bleu4, meteor, cider, clip_s]
  bertscore_model: roberta-base

compute: {threads: 1, memory_mb: 10000}
