"""Read the corpus and the evaluation sets, complete the splits, and number their words."""

from maxcosine.config.params import Params
from maxcosine.corpus.preparation import prepare
from maxcosine.project.stage import run
from maxcosine.sources.downloaded import Downloaded


def main(params: Params) -> None:
    corpus = Downloaded.load(params.paths.download("corpus"))
    evaluation_sets = Downloaded.load(params.paths.download("evaluation_sets"))
    prepared = prepare(corpus.files, evaluation_sets.files, params)
    prepared.save(params.paths.prepare)
    print(prepared.summary.describe())


if __name__ == "__main__":
    run(main)
