# small's sizes and models, on downloaded COCO (19 GB) and real CC3M (5 shards).
name: subset
seeds: [0, 1, 2]

encoders:
  clip: {model: ViT-B-32-quickgelu, pretrained: openai, grid: 3}

datasets:
  cc3m:
    format: webdataset
    path: cc3m
    benchmark: cc3m
    download:
      - {url: "https://huggingface.co/datasets/pixparse/cc3m-wds/resolve/main/cc3m-train-{0000..0575}.tar", pairs: 5045}
      - {url: "https://huggingface.co/datasets/pixparse/cc3m-wds/resolve/main/cc3m-validation-{0000..0015}.tar", pairs: 840}
    pretrain: 9700
    game: 800
    val: 500
    test: 1000
    shards: 4
    note: cc3m is a subset of 12,000 CC3M pairs.
  coco:
    format: karpathy
    path: coco
    benchmark: coco
    annotations: dataset_coco.json
    download:
      - {url: "https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip", provides: dataset_coco.json}
      - {url: "http://images.cocodataset.org/zips/train2014.zip", provides: train2014}
      - {url: "http://images.cocodataset.org/zips/val2014.zip", provides: val2014}
    pretrain: 5488
    game: 800
    val: 250
    test: 500
    shards: 4
    note: coco is a subset of 7,038 images, each drawn from its own part of the Karpathy split.

agents:
  cc3m:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}
  coco:
    encoder: clip
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}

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

scoring:
  clip: clip
  fusion: [bleu4, meteor, cider, bertscore, clip_s, pac_s, refpac_s, siglip_s]
  bertscore_model: roberta-base
  diffusion_bertscore_model: roberta-base
