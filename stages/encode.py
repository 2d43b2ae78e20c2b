"""Give every word of every sentence a vector in context, if the models read an encoder."""

import sys

from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.edits import edits
from maxcosine.project.stage import run
from maxcosine.vectors.embedding import MUCH, mark_absent


def main(params: Params) -> None:
    paths = params.paths
    if not params.encoder:
        mark_absent(paths.encode)
        return
    from maxcosine.vectors.shards import Encoding  # which a run on static vectors need not wait for

    def device() -> str:
        from maxcosine.hardware import nvidia  # torch takes seconds to import

        return nvidia.device(params.train.device)

    corpus, model = Corpus.load(paths.prepare), paths.download("encoder")
    store = paths.states / edits().get("encoder", "")[:16]  # edited code makes vectors of its own
    encoding = Encoding(corpus, model, params.embed.layers, store, device, params.embed.eight_bits)
    if (unknown := 1 - encoding.write(paths.encode).known[corpus.tokens].mean()) > MUCH:
        print(f"warning: sources.encoder cannot spell {unknown:.0%} of the tokens.", file=sys.stderr)


if __name__ == "__main__":
    run(main)
