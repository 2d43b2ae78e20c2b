# The recipe of the shipped model. Keys that are not here are as in demo.yaml.
# The files that it names are made first, as reports/english/commands.sh shows.
name: english
sources:
  corpus:
    train: [snli, multinli, wanli-train.jsonl, fever-train.jsonl, by-rule.jsonl]
    dev: english-dev.jsonl
    test: snli
  glove: null
  word2vec: null
  encoder: cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
evaluation_sets: {snli-hard: snli-hard, breaking-nli: breaking-nli, multinli-matched: multinli-matched}
embed:
  layer: 6
  eight_bits: true
match:
  single: encoder
grid:
  variants: [plus-learned]
  baselines: []
  dropouts: [0.1]
  seeds: [1]
train:
  hidden: 140
  epochs: 3
  batch_size: 128
  optimizer: muon
  learning_rate: 0.002
  schedule: linear
  precision: auto
