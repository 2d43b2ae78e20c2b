"""Score test and every evaluation set with each member of one model, and write the members' records."""

from maxcosine.config import grid
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.predictions import write_records
from maxcosine.members.record import Record
from maxcosine.members.start_from import keys_for
from maxcosine.project.stage import run
from maxcosine.vectors.space import Space


def main(params: Params, model: str) -> None:
    paths = params.paths
    corpus, space = Corpus.load(paths.prepare), Space.load(paths.match(MODELS[model].space))
    folders = [paths.train(model) / member.name for member in grid.members(params, model)]
    keys = keys_for(params, model, corpus, space)
    for folder in folders:
        if (record := Record.load(folder, files=False)).key != keys.of(record.member):
            raise InputError(f"{folder} is from other data, settings or code. Run its train stage first.")
    write_records(folders, corpus, space, params.train.device, paths.predict(model))


if __name__ == "__main__":
    run(main)
