# Makes this report and the shipped model in a new project. These commands download all of SNLI and MultiNLI, and
# that run has not been made. The committed run had `sources` pointed at 222,088 pairs of SNLI's train and 44,288
# of MultiNLI's, and held another 3,031 of MultiNLI's out as the evaluation set multinli-held-out.
# It took about three hours of one core of an AMD EPYC. The encoder's layer was chosen on dev, in short runs.
# Neither SNLI's test nor MultiNLI's matched dev had a say in any choice.

# The members first learn SNLI alone.
maxcosine preset in-context --set corpus.train_pairs=null --set 'grid.variants=[]' --set 'grid.baselines=[plus-learned]'
dvc repro ensemble
maxcosine export plus-learned exports/in-context --name-encoder

# They go on with SNLI, MultiNLI and new, model-labelled pairs.
maxcosine teach cross-encoder/nli-deberta-v3-xsmall snli --new 40000 --bfloat16 -o taught-snli.jsonl
maxcosine teach cross-encoder/nli-deberta-v3-xsmall multinli --new 40000 --bfloat16 -o taught-multinli.jsonl
maxcosine preset english
dvc repro
maxcosine export plus-learned exports/english --name-encoder
