# Makes this report in a new project. The committed run had `sources` pointed at partial SNLI and reduced vectors.
maxcosine preset paper --set name=largest --set corpus.train_pairs=222088 --set 'grid.variants=[base]' \
    --set 'grid.baselines=[]' --set 'grid.dropouts=[0.3]' --set train.epochs=8 --set train.precision=auto
dvc repro ensemble
maxcosine sweep 'grid.seeds=[1,2,3]' corpus.train_pairs=111044,27761,55522 --name smaller
maxcosine report data/largest/ensemble reports/smaller --name data-size
