"""Gather every member's record, and join the seeds of each arm and dropout."""

from maxcosine.config.grid import members
from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.records.collecting import collect
from maxcosine.records.outputs import summary, write_predictions


def main(params: Params) -> None:
    paths = params.paths
    folders = [
        paths.predict(model) / each.name for model in params.grid.models for each in members(params, model)
    ]
    results = collect(paths, folders, params.ensemble.average, params)
    results.save(paths.ensemble)
    write_predictions(results, paths)
    paths.summary.write_text(summary(results, paths), encoding="utf-8")
    if not results.ensembles:
        print(summary(results, paths), end="")
        return
    best = results.best
    print(f"Best on dev: {best.arm.name} at dropout {best.dropout}, with {best.accuracy('dev'):.2f}%.")


if __name__ == "__main__":
    run(main)
