# The pipeline for `dvc repro`. The Snakefile has the same stages as rules, and a test compares the two.
# Under `deps`, data comes first and then code. `${item}` in a command becomes `--key value`.

vars: [watched.yaml]

stages:
  # DVC cannot depend on a path that params.yaml may or may not name, so the stages depend on stamps.
  # While any source is a local file, `check` switches this stage on, and it renews the stamps on every run.
  watch:
    foreach: ${watched}
    do:
      desc: Note which local input files have changed
      cmd: python -m stages.watch
      always_changed: true
      outs:
        - watched.yaml: {cache: false, persist: true}

  check:
    desc: Refuse a wrong param, a missing file, a bad evaluation set or a bad model, and write the stamps
    cmd: python -m stages.check
    params:
      - params.yaml:
    deps: [watched.yaml, stages/check.py, models, src/maxcosine/config, src/maxcosine/sources]
    outs:
      - data/${name}/stamps: {cache: false}

  download:
    foreach:
      corpus: sources.corpus
      glove: sources.glove
      word2vec: sources.word2vec
      encoder: sources
      evaluation_sets: evaluation_sets
    do:
      desc: Fetch, generate or locate one source
      cmd: python -m stages.download --source ${key}
      params: ["${item}"]
      deps: ["data/${name}/stamps/${key}.json", stages/download.py, src/maxcosine/sources]
      outs:
        - data/${name}/download/${key}: {cache: false}

  prepare:
    desc: Read the pairs, tokenise them and number the words
    cmd: python -m stages.prepare
    params: [corpus, evaluation_sets]
    deps: ["data/${name}/download/corpus", "data/${name}/download/evaluation_sets",
           stages/prepare.py, src/maxcosine/sources, src/maxcosine/corpus]
    outs: ["data/${name}/prepare"]

  embed:
    desc: Give every word a vector from one library
    matrix: {library: [glove, word2vec]}
    cmd: python -m stages.embed ${item}
    params: [embed, export.extra_words]
    deps: ["data/${name}/prepare", "data/${name}/download/${item.library}",
           stages/embed.py, src/maxcosine/sources, src/maxcosine/corpus, src/maxcosine/vectors]
    outs: ["data/${name}/embed/${item.library}"]

  # The vectors lie in the store, and the output links to them. DVC's cache would hold a second copy.
  encode:
    desc: Give every word of every sentence a vector in context, if the models read an encoder
    cmd: python -m stages.encode
    params:
      - embed
      - match
      - watched.yaml: [encoder]  # the commit on the hub, which dvc.lock then records
    deps: ["data/${name}/prepare", "data/${name}/download/encoder",
           stages/encode.py, src/maxcosine/corpus, src/maxcosine/vectors]
    outs:
      - data/${name}/encode: {cache: false}

  match:
    desc: Match each word to its closest one in the other sentence
    matrix: {space: [single, both]}
    cmd: python -m stages.match ${item}
    params: [match]
    deps: ["data/${name}/prepare", "data/${name}/embed", "data/${name}/encode",
           stages/match.py, src/maxcosine/corpus, src/maxcosine/vectors]
    outs: ["data/${name}/match/${item.space}"]

  forecast:
    desc: Say how long a large grid will take to train
    cmd: python -m stages.forecast
    params: [grid, train, baselines]
    deps: ["data/${name}/prepare", "data/${name}/match", stages/forecast.py, models,
           src/maxcosine/models, src/maxcosine/training]
    outs:
      - data/${name}/forecast: {cache: false}

  # These two stages take finished members from the store, so running them again is cheap.
  train:
    desc: Train one variant at every dropout and seed
    matrix: {model: "${grid.variants}"}
    cmd: python -m stages.train ${item}
    params: [grid.dropouts, grid.seeds, train]
    deps: &train ["data/${name}/prepare", "data/${name}/match", "data/${name}/stamps/start_from.json",
                  stages/train.py, models, src/maxcosine/storage.py, src/maxcosine/errors.py,
                  src/maxcosine/edits.py,
                  src/maxcosine/config, src/maxcosine/corpus, src/maxcosine/vectors, src/maxcosine/models,
                  src/maxcosine/training, src/maxcosine/hardware, src/maxcosine/members]
    outs: &members
      - data/${name}/train/${item.model}: {persist: true}

  baseline:
    desc: Train one baseline with its own settings
    matrix: {model: "${grid.baselines}"}
    cmd: python -m stages.train ${item}
    params: [grid.seeds, grid.baseline_seeds, train, "baselines.${item.model}"]
    deps: *train
    outs: *members

  predict: &predict
    desc: Score test and the evaluation sets with one model's members
    matrix: {model: "${grid.variants}"}
    cmd: python -m stages.predict ${item}
    deps: ["data/${name}/train/${item.model}", "data/${name}/prepare", "data/${name}/match",
           stages/predict.py, models, src/maxcosine/models, src/maxcosine/training, src/maxcosine/hardware,
           src/maxcosine/members]
    outs: ["data/${name}/predict/${item.model}"]

  predict_baseline:
    <<: *predict
    matrix: {model: "${grid.baselines}"}

  ensemble:
    desc: Gather the records, and join the seeds of each model and dropout
    cmd: python -m stages.ensemble
    params: [corpus, embed, match, grid, baselines, ensemble]
    deps: ["data/${name}/predict", "data/${name}/prepare", "data/${name}/embed", "data/${name}/match",
           stages/ensemble.py, src/maxcosine/config, src/maxcosine/corpus, src/maxcosine/vectors,
           src/maxcosine/prediction, src/maxcosine/records]
    outs: ["data/${name}/ensemble", "data/${name}/predictions.parquet"]

  report:
    desc: Write the tables, the figures and the verdicts on the paper's claims
    cmd: python -m stages.report
    params: [name]
    deps: ["data/${name}/ensemble", "data/${name}/prepare",
           stages/report.py, models, src/maxcosine/config, src/maxcosine/prediction, src/maxcosine/records,
           src/maxcosine/evaluation, src/maxcosine/report]
    outs:
      - reports/${name}: {cache: false, persist: true}

  export:
    desc: Save the ensemble that is best on dev as one self-contained folder
    cmd: python -m stages.export
    deps: ["data/${name}/ensemble", "data/${name}/train", "data/${name}/prepare", "data/${name}/embed",
           "data/${name}/match", stages/export.py, models, src/maxcosine/models, src/maxcosine/records,
           src/maxcosine/evaluation, src/maxcosine/corpus, src/maxcosine/vectors, src/maxcosine/prediction,
           src/maxcosine/export]
    outs: ["data/${name}/model"]

  track:
    desc: Log every member and ensemble, the report and the model in MLflow, and print the results
    cmd: python -m stages.track
    params: [name]
    deps: ["data/${name}/ensemble", "data/${name}/model", "reports/${name}", "data/${name}/forecast",
           stages/track.py, src/maxcosine/tracking]
    outs:
      - data/${name}/track.json: {cache: false}

metrics:
  - reports/${name}/metrics.json

plots:
  - reports/${name}/plots/learning_curves.csv: {x: epoch, y: dev_accuracy, title: Learning curve of the best ensemble}
  - reports/${name}/plots/ensemble_size.csv: {x: members, y: test_accuracy, title: Accuracy by ensemble size}
  - reports/${name}/plots/calibration.csv: {x: confidence, y: accuracy, title: Calibration}
  - reports/${name}/plots/confusion.csv: {template: confusion, x: predicted, y: actual, title: Test pairs}
  - reports/${name}/plots/models.csv: {template: scatter, x: parameters, y: test_accuracy, title: Accuracy by size}
