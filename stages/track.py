"""Log every member and ensemble in MLflow, with the report and the exported model."""

from maxcosine.config.params import Params
from maxcosine.export.mlflow_model import package
from maxcosine.project.stage import run
from maxcosine.tracking.update import track


def main(params: Params) -> None:
    track(params, package).save(params.paths.track)


if __name__ == "__main__":
    run(main)
