# The papers' own experiments, for a GPU or a cluster. docs/methods.md lists the values that had to be guessed.
name: paper
seeds: [0]

encoders:
  clip_b16: {model: ViT-B-16-quickgelu, pretrained: openai}
  clip_b32: {model: ViT-B-32-quickgelu, pretrained: openai}
  blip: {kind: blip, model: Salesforce/blip-itm-base-coco}

datasets:
  cc3m:
    format: webdataset
    path: cc3m
    benchmark: cc3m
    download:
      - {url: "https://huggingface.co/datasets/pixparse/cc3m-wds/resolve/main/cc3m-train-{0000..0575}.tar", pairs: 5045}
      - {url: "https://huggingface.co/datasets/pixparse/cc3m-wds/resolve/main/cc3m-validation-{0000..0015}.tar", pairs: 840}
    game: 7500
    val: 1000
    test: 12000
    shards: 64
  coco: # 113,287 training images, the game's among them; 5,000 for validation; 5,000 for the test
    format: karpathy
    path: coco
    benchmark: coco
    annotations: dataset_coco.json
    download:
      - {url: "https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip", provides: dataset_coco.json}
      - {url: "http://images.cocodataset.org/zips/train2014.zip", provides: train2014}
      - {url: "http://images.cocodataset.org/zips/val2014.zip", provides: val2014}
    game: 7500
    shards: 4

agents:
  cc3m:
    encoder: clip_b16
    adapter: {epochs: 50, lr: 1.0e-4, cross_weight: 0.2}
    decoder: {language_model: openai-community/gpt2, prefix: 10, epochs: 20, batch_size: 40, lr: 2.0e-5}
  coco:
    encoder: clip_b32
    adapter: {epochs: 50, lr: 1.0e-4, cross_weight: 0.2}
    decoder: {language_model: openai-community/gpt2, prefix: 10, epochs: 20, batch_size: 40, lr: 2.0e-5}

game: # Table 6
  rounds: 30
  der_alpha: 0.05
  der_beta: 0.05
  buffer: 5000
  epochs: 10
  decoder_lr: 1.0e-4
  adapter_lr: 1.0e-6
  lora_rank: 8
  lora_alpha: 16
  lora_dropout: 0.1
  batch_size: 40

evaluation: {temperature: 0.7, top_p: 0.8}

diffusion:
  dataset: coco
  encoder: blip
  model: {vocabulary: 13461, embedding: 256, layers: 12, width: 768, heads: 12, epochs: 25, lr: 1.0e-4}
  sampling: {steps: 200, updates: 3, step_size: 0.1, fluency: 0.01}

scoring:
  clip: clip_b32
  fusion: [bleu4, meteor, cider, bertscore, clip_s, pac_s, refpac_s, siglip_s]
  bertscore_model: roberta-large
  diffusion_bertscore_model: microsoft/deberta-xlarge-mnli

compute: {gpus: 1, processes: 1, threads: 8, memory_mb: 64000, minutes: 2880, checkpoint_seconds: 600}
