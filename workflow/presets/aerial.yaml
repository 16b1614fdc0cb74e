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
  retrieval: {kind: retrieval, seeds: [0]}
  compact:
    kind: clipcap
    adapter: {epochs: 4, lr: 5.0e-4, cross_weight: 1.0, pairs: 5000}
    decoder: {language_model: null, vocabulary: 2500, layers: 3, width: 192, heads: 4, dropout: 0.0, latent_dropout: 0.2, prefix: 3, epochs: 8, batch_size: 64, lr: 1.5e-3, weight_decay: 0.1}
    evaluation: {temperature: 0, beams: 3}
  # One budget for the four. Each `evaluation` is the best of four trials on the validation images.
  autoregressive: &words
    kind: autoregressive
    layers: 3
    width: 192
    heads: 4
    dropout: 0.0
    epochs: 10
    lr: 2.0e-3
    weight_decay: 0.1
    seeds: [0]
    evaluation: {samples: 1, candidates: null, beams: 3, repetition: 0}
  masked: {<<: *words, kind: masked, evaluation: {samples: 1, candidates: null, temperature: 0.3}}
  classifier_free_tuned: {<<: *words, kind: classifier_free_tuned, evaluation: {samples: 1, candidates: null}}
  classifier_tuned: {<<: *words, kind: classifier_tuned, evaluation: {samples: 1, candidates: null, temperature: 0.3, repetition: 0}}
  autoregressive_of_16: {kind: resampled, needs: [autoregressive], evaluation: {candidates: 16, temperature: 0.6, beams: 1}}
  masked_of_16: {kind: resampled, needs: [masked], evaluation: &consensus {candidates: 16, temperature: 0.6}}
  classifier_free_tuned_of_16: {kind: resampled, needs: [classifier_free_tuned], evaluation: *consensus}
  classifier_tuned_of_16: {kind: resampled, needs: [classifier_tuned], evaluation: *consensus}
  smolvlm: {kind: pretrained, model: HuggingFaceTB/SmolVLM-256M-Instruct, pictures: 420, epochs: 2, lr: 8.0e-4, val_pictures: 20, seeds: [0]}
  expected_cider: {kind: expected_cider, neighbours: 100}
  expected_cider_layers: {kind: expected_cider, neighbours: 100, patches: true, seeds: [0]}
  expected_cider_drafts: {kind: expected_cider, neighbours: 100, needs: [compact]} # The best on validation.
  expected_cider_layers_drafts: {kind: expected_cider, neighbours: 100, patches: true, needs: [compact]}
