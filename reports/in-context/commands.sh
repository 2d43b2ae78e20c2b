# Makes this report in a new project. The committed run had `sources` pointed at partial SNLI and reduced vectors.
maxcosine preset in-context --set name=on-encoder --set corpus.train_pairs=222088
dvc repro ensemble
maxcosine set name=on-glove match.single=glove sources.glove=glove.840B.300d sources.encoder=null
dvc repro ensemble
maxcosine report data/on-glove/ensemble data/on-encoder/ensemble --name in-context
