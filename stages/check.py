"""Refuse a wrong param or a missing local file before any work starts."""

from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.sources.files import by_role


def main(params: Params) -> None:
    for kind in ("corpus", "glove", "word2vec", "evaluation_sets"):
        for source in by_role(params, kind).values():
            source.check(params)
    print(f"params.yaml is valid. Models in {params.name}: {', '.join(params.grid.models)}.")


if __name__ == "__main__":
    run(main)
