"""Read the corpus and the evaluation sets, complete the splits, and number their words."""

from maxcosine.config.params import Params
from maxcosine.corpus.preparation import prepare
from maxcosine.project.stage import run
from maxcosine.sources.downloaded import reading


def main(params: Params) -> None:
    download = params.paths.download
    with reading(download("corpus")) as corpus, reading(download("evaluation_sets")) as evaluation_sets:
        prepared = prepare(corpus, evaluation_sets, params)
    prepared.save(params.paths.prepare)
    print(prepared.summary.describe())


if __name__ == "__main__":
    run(main)
