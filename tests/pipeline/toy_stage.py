"""Stands in for every slow stage script, so that the engines can be tested without waiting for torch.

While a file named `hold` exists, `train` says how it was started and waits with its output half made.
"""

import json
import os
import time
from pathlib import Path

from maxcosine.project.stage import run


def train(params, model):
    write(params.paths.train(model) / "accuracy", "unfinished")
    if Path("hold").exists():
        started = {name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")}
        write(Path(f"{model}.new"), json.dumps({"pid": os.getpid(), **started}))
        Path(f"{model}.new").rename(f"{model}.held")
    while Path("hold").exists():
        time.sleep(0.05)
    parity = int((params.paths.prepare / "parity").read_text())
    write(params.paths.train(model) / "accuracy", params.train.hidden + parity)


def predict(params, model):
    write(params.paths.predict(model) / "accuracy", (params.paths.train(model) / "accuracy").read_text())


def ensemble(params):
    rows = [f"{m},0,1,0,{(params.paths.predict(m) / 'accuracy').read_text()}" for m in params.grid.models]
    write(
        params.paths.ensemble / "summary.txt",
        "\n".join(["model,dropout,seed,dev_accuracy,test_accuracy", *rows]),
    )
    write(params.paths.predictions, "")


def report(params):
    for name in ("results.csv", "report.html", "README.md", "metrics.json"):
        write(params.paths.report / name, (params.paths.ensemble / "summary.txt").read_text())


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(str(content))


STAGES = {
    "download": lambda params, source: write(params.paths.download(source) / "file", source),
    "prepare": lambda params: write(params.paths.prepare / "parity", params.corpus.seed % 2),
    "embed": lambda params, library: write(params.paths.embed(library) / "file", library),
    "encode": lambda params: write(params.paths.encode / "file", ""),
    "match": lambda params, space: write(params.paths.match(space) / "file", space),
    "forecast": lambda params: write(params.paths.forecast, ""),
    "export": lambda params: write(params.paths.export / "file", ""),
    "track": lambda params: write(params.paths.track, "{}"),
} | {stage.__name__: stage for stage in (train, predict, ensemble, report)}

run(STAGES[Path(__file__).stem])
