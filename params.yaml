# The demo: two generated picture domains and compact models. docs/settings.md explains each key.
name: demo
seeds: [0]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai}

datasets:
  album:
    format: scenes
    domain: album
    pretrain: 175
    game: 70
    val: 21
    test: 70
    note: album is generated pictograms with template captions, and says nothing about photographs.
  shop:
    format: scenes
    domain: shop
    pretrain: 175
    game: 70
    val: 21
    test: 70
    note: shop is generated pictograms with template captions, and says nothing about photographs.

systems:
  retrieval: {kind: retrieval}

agents:
  album:
    encoder: clip
    adapter: {epochs: 20, lr: 1.0e-4, cross_weight: 1.0}
    decoder: {language_model: null, vocabulary: 400, layers: 2, width: 96, heads: 4, dropout: 0.0, prefix: 3, max_tokens: 24, epochs: 20, lr: 2.0e-3}
    image_decoder: {side: 32, epochs: 10, lr: 5.0e-4}
  shop:
    encoder: clip
    adapter: {epochs: 20, lr: 1.0e-4, cross_weight: 1.0}
    decoder: {language_model: null, vocabulary: 400, layers: 2, width: 96, heads: 4, dropout: 0.0, prefix: 3, max_tokens: 24, epochs: 20, lr: 2.0e-3}
    image_decoder: {side: 32, epochs: 10, lr: 5.0e-4}

game:
  rounds: 4
  proposals: 2
  epochs: 15
  decoder_lr: 3.0e-3
  adapter_lr: 1.0e-5
  image_decoder_lr: 3.0e-4
  lora_dropout: 0.0
  buffer: 300
  monitored: 140

fusion: # for the target fusion_comparison
  tuned: {examples: 40, story_share: 0.42} # Template captions give few stories.

evaluation: {temperature: 0, beams: 3}

diffusion:
  dataset: album
  encoder: clip
  model: {layers: 2, width: 96, heads: 4, dropout: 0.0, embedding: 32, length: 7, epochs: 80, lr: 3.0e-3}
  sampling: {steps: 20, updates: 3, step_size: 0.1}
  comparison: # for the target diffusion_comparison
    model: {layers: 2, width: 96, heads: 4, dropout: 0.0, length: 7, epochs: 40, lr: 3.0e-3}

scoring:
  clip: clip
  bertscore_model: roberta-base
  diffusion_bertscore_model: roberta-base
