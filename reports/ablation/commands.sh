# Makes this report in a new project. The committed run had `sources` pointed at partial SNLI and reduced vectors.
maxcosine preset ablation
dvc repro
