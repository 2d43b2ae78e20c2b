# The recipe of the shipped model. Keys that are not here are as in demo.yaml.
# The two taught files and the model that it starts from are made first, as reports/english/commands.sh shows.
name: english
sources:
  corpus: {train: [snli, multinli, taught-snli.jsonl, taught-multinli.jsonl], dev: snli, test: snli}
  glove: null
  word2vec: null
  encoder: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
evaluation_sets: {snli-hard: snli-hard, breaking-nli: breaking-nli, multinli-matched: multinli-matched}
embed:
  layer: 4
match:
  single: encoder
grid:
  variants: [plus-learned]
  baselines: []
  dropouts: [0.1]
  seeds: [1, 2, 3]
train:
  hidden: 140
  epochs: 2
  batch_size: 128
  optimizer: muon
  learning_rate: 0.002
  schedule: linear
  precision: auto
  start_from: exports/in-context
