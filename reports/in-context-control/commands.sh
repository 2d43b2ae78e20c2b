# Makes this report in a new project. The committed run had `sources` pointed at partial SNLI and reduced vectors.
maxcosine preset in-context --set name=on-minilm --set corpus.train_pairs=30000 --set 'grid.variants=[]' \
    --set 'grid.baselines=[plus-learned]' --set 'grid.seeds=[1]' --set baselines.plus-learned.epochs=2
dvc repro ensemble
maxcosine set name=on-distilbert sources.encoder=distilbert/distilbert-base-uncased
dvc repro ensemble
maxcosine set name=on-glove match.single=glove sources.glove=glove.840B.300d sources.encoder=null
dvc repro ensemble
maxcosine report data/on-glove/ensemble data/on-minilm/ensemble data/on-distilbert/ensemble --name in-context-control \
    --title "the fixed word vectors of GloVe" --title "MiniLM, an encoder that was trained on this corpus" \
    --title "DistilBERT, an encoder that was not trained on this corpus"
