from dataclasses import replace

import pytest
from synthetic import corpus_and_space

from maxcosine.config import grid
from maxcosine.config.params import Params
from maxcosine.members.predictions import write_records
from maxcosine.members.record import Record
from maxcosine.members.start_from import keys_for
from maxcosine.members.store import Store
from maxcosine.members.train import train


@pytest.fixture
def run_grid(tmp_path):
    """Does what the train stage does for one model of these params. Gives the members' folders."""

    def run(model, content, data=None, store="store"):
        corpus, space = data or corpus_and_space()
        params = Params.parse({"name": "test", "grid": {"variants": [model]}} | content)
        filed, members = (
            Store(tmp_path / store, keys_for(params, model, corpus, space)),
            grid.members(params, model),
        )
        train(members, corpus, space, filed)
        return [filed.find(member)[1] for member in members]

    return run


@pytest.fixture
def scored_dev(tmp_path):
    """What the predict stage makes of dev's pairs, given as an evaluation set."""

    def scored(folder, device):
        corpus, space = corpus_and_space()
        corpus = replace(corpus, splits=corpus.splits | {"again": corpus.splits["dev"]})
        write_records([folder], corpus, space, device, tmp_path / "records")
        return Record.probabilities(tmp_path / "records" / folder.name)["again"]

    return scored
