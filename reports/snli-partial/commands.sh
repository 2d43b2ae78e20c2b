# Trains this report's arms in a new project. The committed run had `sources` pointed at partial SNLI and reduced
# vectors. Its members trained one by one, some in float32 and some in bfloat16, so a repeat differs by chance.
# `maxcosine report reports/snli-partial --name check` gives its exact figures from the records.
maxcosine preset paper --set name=variants --set corpus.train_pairs=222088 --set train.precision=auto \
    --set 'grid.variants=[biEmb-biWay, biWay, biEmb, base]' --set 'grid.baselines=[]' --set 'grid.dropouts=[0.3]' \
    --set train.epochs=8
dvc repro ensemble
maxcosine set 'grid.variants=[base]'
maxcosine sweep 'grid.seeds=[1,2,3]' corpus.train_pairs=111044,27761,55522 --name smaller
maxcosine set name=middle-dropout 'grid.variants=[biEmb-biWay, biWay, biEmb, base]' 'grid.dropouts=[0.4]' train.epochs=12
dvc repro ensemble
maxcosine set name=more-dropout 'grid.dropouts=[0.5]' train.epochs=16
dvc repro ensemble

maxcosine set name=one-seed 'grid.variants=[]' 'grid.seeds=[1]' train.epochs=30 'grid.baselines=[hypothesis-only]'
dvc repro ensemble
maxcosine set name=baselines 'grid.baselines=[separate, sequential, attention, word-by-word, mlstm]' \
    'grid.seeds=[1,2,3]' baselines.separate.patience=3 baselines.sequential.patience=3 \
    baselines.attention.patience=3 baselines.word-by-word.patience=3
dvc repro ensemble

maxcosine preset laptop --set name=later --set corpus.train_pairs=222088 --set train.precision=auto \
    --set 'grid.variants=[]' --set 'grid.baselines=[plus-learned, esim]' --set grid.baseline_seeds=3
dvc repro ensemble
maxcosine set name=plus 'grid.baselines=[plus]' grid.baseline_seeds=1
dvc repro ensemble

maxcosine report data/variants/ensemble data/more-dropout/ensemble data/one-seed/ensemble data/baselines/ensemble \
    data/middle-dropout/ensemble data/later/ensemble data/plus/ensemble reports/smaller --name snli-partial
