"""Gather every member's record and predictions, and join the seeds of each model and dropout."""

from maxcosine.config.grid import members
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.evaluation.origins import Origins
from maxcosine.evaluation.results import Results
from maxcosine.project.stage import run


def main(params: Params) -> None:
    folders = [
        params.paths.predict(model) / member.name
        for model in params.grid.models
        for member in members(params, model)
    ]
    results = Results.collect(Corpus.load(params.paths.prepare), folders, params.ensemble.average)
    Origins.collect(params.paths.data, results).save(params.paths.ensemble)
    results.save(params.paths.ensemble)
    for lost in results.diverged:
        print(f"{lost.model} {lost.member.name} diverged in epoch {lost.diverged} and is left out.")
    best = results.best
    print(f"Best on dev: {best.model} at dropout {best.dropout}, with {best.accuracy('dev'):.2f}%.")


if __name__ == "__main__":
    run(main)
