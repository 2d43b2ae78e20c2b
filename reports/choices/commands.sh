# Makes this report in a new project. The committed run had `sources` pointed at partial SNLI and reduced vectors.
maxcosine preset paper --set corpus.train_pairs=55522 --set 'grid.variants=[base]' --set 'grid.baselines=[]' \
    --set 'grid.dropouts=[0.3]' --set 'grid.seeds=[1,2,3]' --set train.hidden=100 --set train.epochs=6 \
    --set train.learning_rate=0.003 --set train.schedule=linear --set train.precision=auto
maxcosine sweep grid.variants=base,random-match,soft-match --name match
maxcosine sweep match.single=word2vec embed.unknown=window,zero,random --name unknown
maxcosine sweep grid.variants=biEmb match.fusion=concatenate,scaled,cca --name fusion
maxcosine report reports/match reports/unknown reports/fusion --name choices
