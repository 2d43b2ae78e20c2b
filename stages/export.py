"""Export the ensemble that is best on dev as one self-contained folder."""

from maxcosine.config.params import Params
from maxcosine.export.gathering import gather
from maxcosine.project.stage import run
from maxcosine.records.results import Results


def main(params: Params) -> None:
    best = Results.load(params.paths.ensemble).best
    export, card = gather(params.paths, best)
    export.save(params.paths.export, card)
    print(f"{params.paths.export} holds {best.model} at dropout {best.dropout}.")


if __name__ == "__main__":
    run(main)
