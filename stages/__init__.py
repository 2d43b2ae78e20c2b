"""One script per stage, run from the project's root as `python -m stages.NAME`."""

import os
import sys
from pathlib import Path

# dvc.yaml watches the library in this project, so that copy must be the one that runs.
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # MLflow reads this as it is imported

if sys.argv[0] == "-m":  # a stage is starting, rather than being imported
    from maxcosine.project import stage

    stage.start()
