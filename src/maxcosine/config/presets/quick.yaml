# One good model, without the study. Keys that are not here are as in demo.yaml.
name: quick
sources:
  corpus: snli
  glove: glove.840B.300d
  word2vec: null
evaluation_sets: {}
grid:
  variants: [plus-learned]
  baselines: []
  dropouts: [0.1]
  seeds: [1]
train:
  hidden: 140
  epochs: 2
  batch_size: 128
  optimizer: muon
  learning_rate: 0.003
  schedule: linear
  precision: auto
  threads: 8  # or all the cores, if there are fewer
