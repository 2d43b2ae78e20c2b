# `plus-learned` with each of its parts left out, at a size for a CPU. Keys that are not here are as in demo.yaml.
name: ablation
sources:
  corpus: snli
  glove: glove.840B.300d
  word2vec: null
evaluation_sets: {}
corpus:
  train_pairs: 50000
grid:
  variants: [plus-learned, plus, plus-learned-no-context, plus-learned-no-words, plus-learned-no-rich,
             plus-learned-no-lexical, plus-learned-no-compose]
  baselines: []
  dropouts: [0.1]
  seeds: [1, 2]
train:
  hidden: 100
  epochs: 1
  batch_size: 128
  optimizer: muon
  learning_rate: 0.003
  schedule: linear
  precision: auto
