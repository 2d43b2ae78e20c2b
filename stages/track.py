"""Log every member and ensemble in MLflow, with the report and the exported model, and print the results."""

from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.tracking.update import save_receipt, track


def main(params: Params) -> None:
    paths = params.paths
    save_receipt(paths, track(paths))
    print(paths.summary.read_text(encoding="utf-8"), end="")


if __name__ == "__main__":
    run(main)
