# Makes this report and the shipped model in a new project. These commands download all of SNLI and MultiNLI, and
# that run has not been made. The committed run had `sources` pointed at the parts that the model's card lists.
# It took about two hours of one core of an AMD EPYC, and a repeat differs by chance.
#
# Bring these files, each with a premise, a hypothesis and a label: SNLI's dev as snli-dev.jsonl, and the train
# pairs of MultiNLI, WANLI and FEVER as multinli.jsonl, wanli.jsonl and fever.jsonl. A premise of FEVER is the
# claim's gold evidence. CLONE is a clone of maxcosine.
python "$CLONE/scripts/cut_english_dev.py" snli-dev.jsonl wanli.jsonl fever.jsonl
cat multinli.jsonl wanli-train.jsonl fever-train.jsonl > general.jsonl
maxcosine teach cross-encoder/nli-deberta-v3-xsmall general.jsonl --new 39000 --kinds unrelated,number,roles \
    --eight-bits -o by-rule.jsonl

# The encoder and its layer were chosen on dev, in short runs. docs/method.md has their figures.
maxcosine preset english --set name=short --set corpus.train_pairs=24000 --set train.epochs=1 --set train.batch_size=64
maxcosine sweep embed.layer=6,4,8 --name layers

maxcosine preset english --set name=first
dvc repro ensemble
maxcosine export plus-learned exports/english-first --name-encoder

# One more epoch, with MultiNLI and WANLI twice, took dev from 80.40 to 80.72.
cp wanli-train.jsonl wanli-again.jsonl
maxcosine set name=english train.start_from=exports/english-first train.epochs=1 train.learning_rate=0.001 \
    'sources.corpus.train=[snli, multinli, wanli-train.jsonl, fever-train.jsonl, by-rule.jsonl, multinli.jsonl, wanli-again.jsonl]'
dvc repro
maxcosine export plus-learned exports/english --name-encoder --language en --strip-markup --evidence 120 2
