# Real SNLI, cut down to fit a CPU. Keys that are not here are as in demo.yaml.
name: laptop
sources:
  corpus: snli
  glove: glove.840B.300d
  word2vec: word2vec-google-news-300
evaluation_sets: {snli-hard: snli-hard, breaking-nli: breaking-nli}
corpus:
  train_pairs: 220000
grid:
  variants: [base, biEmb, biWay, biEmb-biWay]
  baselines: [separate, sequential, attention, word-by-word, mlstm, hypothesis-only, esim, plus, plus-learned]
  dropouts: [0.3]
  seeds: [1, 2, 3]
  baseline_seeds: 1
train:
  hidden: 100
  epochs: 3
  patience: 5
  batch_size: 128
  learning_rate: 0.003
  schedule: linear
baselines:  # a short run needs less dropout; at k = 140, the plus models are nearly the size of esim
  separate: {dropout: 0.0, learning_rate: 0.002}
  sequential: {dropout: 0.0, optimizer: muon, learning_rate: 0.002}
  attention: {dropout: 0.0, optimizer: muon, learning_rate: 0.002}
  word-by-word: {dropout: 0.0, optimizer: muon, learning_rate: 0.002}
  mlstm: {dropout: 0.3, decay: 0.95}
  hypothesis-only: {dropout: 0.3}
  esim: {dropout: 0.1}
  plus: {dropout: 0.15, hidden: 140}
  plus-learned: {dropout: 0.1, hidden: 140, optimizer: muon}
