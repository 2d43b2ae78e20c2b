# What each key and value means, for the reports and for docs/params.md. After a change, run scripts/write_keys.py.
# An entry is `key: [text]` or `key: [text, {value: phrase}]`. A report shows the text's first sentence, which is
# a noun phrase, and says "from PHRASE to PHRASE". The phrase of "*" stands for any other value.
params:
  name: ["The experiment's name. Results go to `data/<name>` and `reports/<name>`"]
  sources.corpus: ["The [corpus of pairs](data.md#pairs)"]
  sources.glove: ["The first [library of word vectors](data.md#vectors)"]
  sources.word2vec: ["The second library of word vectors. One that no model reads may be `null`"]
  sources.encoder: ["The pretrained encoder. It is `OWNER/MODEL[@REVISION]` on the Hugging Face hub, a folder, or `demo`"]
  evaluation_sets: ["The list of [more labelled files](data.md#evaluation-sets) to score"]
  corpus.columns: ["The choice of [columns](data.md#columns), where they are not recognised"]
  corpus.labels: ["What the [labels](data.md#labels) mean"]
  corpus.label_names: ["The spelling of the labels", {usual: the usual names, own: train's own names}]
  corpus.holdout: ["The share of train that becomes a missing split"]
  corpus.train_pairs: ["The number of training pairs. They are a random sample", {null: all of them}]
  corpus.seed: ["The seed of the holdout and the sample"]
  corpus.lowercase: ["The case of words", {true: lower case, false: the case as written}]
  embed.unknown: ["The stand-in for a word with no vector", {window: its neighbours' mean, zero: zeros, random: a random vector}]
  embed.window: ["The number of neighbours on each side of a word with no vector"]
  embed.scope: ["Where the neighbours of a word with no vector are gathered", {train: the training sentences, all: the sentences of every split}]
  embed.layer: ["The encoder's layer. It counts from 1, and may be a list"]
  embed.eight_bits: ["The [precision](method.md#vectors-in-context) of the encoder", {false: floating point, true: the faster eight bits}]
  match.single: ["The source of word vectors. biEmb reads both libraries instead", {glove: the fixed library GloVe, word2vec: the fixed library word2vec, encoder: a pretrained encoder that reads words in context}]
  match.fusion: ["The way to [join two libraries](method.md#fusion) of vectors", {concatenate: both side by side, scaled: both scaled to one length, cca: the directions that both share}]
  match.cca_directions: ["The number of directions that `cca` keeps", {null: all of them}]
  match.ties: ["The winner of two equal matches", {first: the first word, last: the last word}]
  grid.variants: ["The list of [models](method.md#models) that train at every dropout rate and seed"]
  grid.baselines: ["The list of models that train at their own settings under `baselines`"]
  grid.dropouts: ["The dropout rate. That is the share of values hidden at random in training"]
  grid.seeds: ["The list of seeds, one for each member of an ensemble"]
  grid.baseline_seeds: ["The number of seeds that a baseline takes", {null: all of them}]
  train.hidden: ["The width k of the model's layers"]
  train.epochs: ["The limit on epochs, or passes over the training pairs"]
  train.patience: ["The number of epochs without a gain on dev that ends training"]
  train.batch_size: ["The number of pairs in a training step"]
  train.optimizer: ["The [optimiser](method.md#muon)", {adam: Adam, muon: Muon}]
  train.learning_rate: ["The learning rate. It is Adam's, and Muon's follows from it"]
  train.schedule: ["The course of the learning rate", {constant: a constant rate, linear: a rate that falls to zero at the last epoch}]
  train.decay: ["The factor on the learning rate after each epoch"]
  train.batching: ["The way to fill a batch", {buckets: pairs of like lengths, random: the paper's slower shuffle}]
  train.output_dropout: ["Where dropout falls", {true: the input and the output, false: the input alone}]
  train.device: ["The device that trains", {auto: a GPU if there is one, cpu: the CPU, cuda: a GPU}]
  train.precision: ["The [precision](performance.md#precision) on a CPU", {float32: 32 bits, bfloat16: 16 bits, auto: 16 bits if the CPU has them}]
  train.threads: ["The number of threads for each member on a CPU. Raise it if you have more cores than members"]
  train.start_from: ["The trained model to fine-tune. It is an export, or `english`", {null: random weights}]
  train.revision: ["The revision. Raise it to train everything again"]
  baselines: ["Each baseline's own training. Under its name go its `dropout`, and any `hidden`, `epochs`, `patience`, `optimizer`, `learning_rate`, `schedule` or `decay`"]
  ensemble.average: ["What an ensemble averages", {probabilities: the probabilities, logits: their logarithms}]
  export.extra_words: ["The number of frequent words that an export keeps beyond the corpus's"]

# What else can tell two arms apart.
others:
  arm: ["The choice of settings"]
  code.corpus: ["The code that reads the pairs", &code {original: the original code, "*": the edited code}]
  code.encoder: ["The code that runs the encoder", *code]
  code.vectors: ["The code that finds each word's vector and match", *code]
  code.training: ["The code of the model and its training", {original: the released code, "*": edited or older code}]
  inputs: ["The content of the input files", {original: the original files, "*": the changed files}]
  model:
    - The choice of model
    - base: the paper's simplest model
      biEmb: the paper's model with two libraries of word vectors
      biWay: the paper's model with matches in both directions
      biEmb-biWay: the paper's full model
      separate: a baseline that reads each sentence alone
      sequential: a baseline that reads one sentence on from the other
      attention: a baseline that looks back at the first sentence once
      word-by-word: a baseline that looks back at the first sentence at every word
      mlstm: a baseline that compares each word with a blend of the other sentence
      hypothesis-only: a control that never sees the first sentence
      random-match: the simplest model with random matches
      soft-match: the simplest model with a blend of words as each match
      esim: a later model by Chen et al. (2017)
      plus: our extended model with fixed matches
      plus-learned: our extended model

# The parts of our own models, as in plus-no-rich.
parts:
  context: the layer that reads words in context
  words: each word's own vector
  rich: the difference and product of matched words
  lexical: the three cues about each match
  compose: the layer that reads the comparisons
