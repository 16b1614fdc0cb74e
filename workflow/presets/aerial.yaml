# UCM-Captions in its public split, beside published results. Give the data's folder with --config data_root=DIR.
name: aerial
seeds: [0, 1, 2]

encoders:
  laion: {model: ViT-B-32, pretrained: laion2b_s34b_b79k, depths: [6, 9], views: 2}

datasets:
  aerial:
    format: karpathy
    path: aerial
    annotations: dataset_ucm.json
    images: images
    benchmark: ucm
    note: >-
      aerial is UCM-Captions in its public split. It is very repetitive: 576 of its 1,050 test captions occur word for word in training.

systems:
  retrieval: {kind: retrieval}
  expected_cider_pooled: {kind: expected_cider, neighbours: 100}
  expected_cider: {kind: expected_cider, neighbours: 100, patches: true}
