"""Refuse a wrong param, a missing local file, a bad evaluation set or a bad model before any work starts."""

import tempfile
from pathlib import Path

from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.corpus.preparation import check_evaluation_sets, train_labels
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.code import check_own_model
from maxcosine.members.start_from import check_start
from maxcosine.project.stage import run
from maxcosine.report.ownership import check_own
from maxcosine.sources import watch
from maxcosine.sources.encoder_files import check_encoder
from maxcosine.sources.files import SOURCES, by_role, provide


def main(params: Params) -> None:
    check_own(params.paths, "pipeline")
    for kind in SOURCES:
        for source in by_role(params, kind).values():
            source.check(params)
    check_encoder(params)
    check_start(params)
    for model in params.grid.models:
        if MODELS[model].project:
            check_own_model(model)
    with tempfile.TemporaryDirectory() as scratch:
        check_own_sets(params, Path(scratch))
    for model in filter(params.baselines.__contains__, params.grid.variants):
        print(f"note: baselines.{model} is not used. As one of grid.variants, {model} follows `train`.")
    if params.sources.encoder and not params.encoder:
        print("note: sources.encoder is not used until match.single is encoder.")
    watch.switch(params)
    watch.write(params)
    print(f"params.yaml is valid. Models in {params.name}: {', '.join(params.grid.models)}.")


def check_own_sets(params: Params, scratch: Path) -> None:
    """Reading train is slow, so its labels are taken from the last run unless a set does not fit those."""
    sets = by_role(params, "evaluation_sets")
    files = {name: source.provide(scratch / "sets" / name) for name, source in sets.items() if source.own}
    prepared = files and (params.paths.prepare / "corpus.json").exists()
    try:
        check_evaluation_sets(files, params, Corpus.load(params.paths.prepare).labels if prepared else None)
    except InputError:
        if not prepared:
            raise
        check_evaluation_sets(
            files, params, train_labels(provide(params, "corpus", scratch / "corpus"), params)
        )


if __name__ == "__main__":
    run(main)
