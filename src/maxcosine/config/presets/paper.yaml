# The paper's full grid. Keys that are not here are as in demo.yaml.
name: paper
sources:
  corpus: snli
  glove: glove.840B.300d
  word2vec: word2vec-google-news-300
evaluation_sets: {snli-hard: snli-hard, breaking-nli: breaking-nli}
grid:
  variants: [base, biEmb, biWay, biEmb-biWay]
  baselines: [separate, sequential, attention, word-by-word, mlstm, hypothesis-only, esim, plus, plus-learned]
  dropouts: [0.3, 0.4, 0.5]
  seeds: [1, 2, 3, 4, 5]
  baseline_seeds: null
train:
  hidden: 300
  epochs: 30
  patience: 5
  batch_size: 128
  learning_rate: 0.001
  schedule: constant
baselines:  # each at its own paper's k, with a falling rate; docs/method.md says how these were chosen
  separate: {dropout: 0.0, hidden: 100, epochs: 12, optimizer: muon, learning_rate: 0.003, schedule: linear, decay: 0.75}
  sequential: {dropout: 0.0, hidden: 100, epochs: 12, optimizer: muon, learning_rate: 0.002, schedule: linear}
  attention: {dropout: 0.0, hidden: 100, epochs: 12, optimizer: muon, learning_rate: 0.002, schedule: linear}
  word-by-word: {dropout: 0.0, hidden: 100, epochs: 12, optimizer: muon, learning_rate: 0.002, schedule: linear}
  mlstm: {dropout: 0.3, patience: 3, decay: 0.95}
  hypothesis-only: {dropout: 0.3, patience: 3, decay: 0.95}
  esim: {dropout: 0.3}
  plus: {dropout: 0.3}
  plus-learned: {dropout: 0.3, epochs: 10, optimizer: muon, learning_rate: 0.002, schedule: linear}
