"""Log every member and ensemble in MLflow, with the report and the exported model, and print the results."""

from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.tracking.update import track


def main(params: Params) -> None:
    paths = params.paths
    track(paths)
    paths.track.write_text("{}\n")  # tells the engines that this stage has run
    print(paths.summary.read_text(encoding="utf-8"), end="")


if __name__ == "__main__":
    run(main)
