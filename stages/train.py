"""Train every dropout and seed of one model, except those that the store already holds."""

from maxcosine.config import grid
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members.start_from import keys_for
from maxcosine.members.store import Store, keep, keep_output
from maxcosine.project.stage import committed_copy, refuse_edits, run
from maxcosine.vectors.space import Space


def main(params: Params, model: str) -> None:
    paths, members = params.paths, grid.members(params, model)
    corpus, space = Corpus.load(paths.prepare), Space.load(paths.match(MODELS[model].space))
    store = Store(paths.store(model), keys_for(params, model, corpus, space), keep_output(paths, model))
    with store.holding(members):
        if not all(map(store.find, members)):
            with committed_copy(paths.train(model)) as committed:
                for origin in committed, *paths.swept(model):
                    keep(origin, store.folder)
        if unfinished := [member for member in members if not store.find(member)]:
            from maxcosine.members.train import train  # torch takes seconds to import

            train(unfinished, corpus, space, store, when_imported=lambda: refuse_edits(params))
        print(f"{model}: {len(unfinished)} members trained and {len(members) - len(unfinished)} kept.")
        store.publish(members, paths.train(model))
        keep_output(paths, model)


if __name__ == "__main__":
    run(main)
