# Three agents, on the demo's pictograms and a third domain.
name: trio
targets: [fusion_comparison]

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
    note: The datasets are generated pictograms with template captions. They say nothing about photographs.
  shop: {format: scenes, domain: shop, pretrain: 175, game: 70, val: 21, test: 70}
  chart: {format: scenes, domain: chart, pretrain: 175, game: 70, val: 21, test: 70}

agents:
  album:
    encoder: clip
    adapter: {epochs: 20, lr: 1.0e-4, cross_weight: 1.0}
    decoder: {language_model: null, vocabulary: 400, layers: 2, width: 96, heads: 4, dropout: 0.0, prefix: 3, max_tokens: 24, epochs: 20, lr: 2.0e-3}
  shop:
    encoder: clip
    adapter: {epochs: 20, lr: 1.0e-4, cross_weight: 1.0}
    decoder: {language_model: null, vocabulary: 400, layers: 2, width: 96, heads: 4, dropout: 0.0, prefix: 3, max_tokens: 24, epochs: 20, lr: 2.0e-3}
  chart:
    encoder: clip
    adapter: {epochs: 20, lr: 1.0e-4, cross_weight: 1.0}
    decoder: {language_model: null, vocabulary: 400, layers: 2, width: 96, heads: 4, dropout: 0.0, prefix: 3, max_tokens: 24, epochs: 20, lr: 2.0e-3}

game:
  rounds: 4
  proposals: 2
  epochs: 15
  decoder_lr: 3.0e-3
  adapter_lr: 1.0e-5
  lora_dropout: 0.0
  buffer: 300
  monitored: 140

fusion:
  tuned: {examples: 40, story_share: 0.42} # Template captions give few stories.
  methods: [mhcg_tuned, accept_all, alone]

evaluation: {temperature: 0, beams: 3}

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, clip_s]
  bertscore_model: roberta-base
