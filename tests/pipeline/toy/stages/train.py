"""While a file named `hold` exists, says how it was started and waits with its output half made."""

import json
import os
import time
from pathlib import Path

from maxcosine.project.stage import run


def main(params, model):
    output = params.paths.train(model)
    output.mkdir(parents=True)
    (output / "accuracy").write_text("unfinished")
    if Path("hold").exists():
        started = {name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")}
        Path(f"{model}.new").write_text(json.dumps({"pid": os.getpid(), **started}))
        Path(f"{model}.new").rename(f"{model}.held")
    while Path("hold").exists():
        time.sleep(0.05)
    parity = int((params.paths.prepare / "parity").read_text())
    (output / "accuracy").write_text(str(params.train.hidden + parity))


run(main)
