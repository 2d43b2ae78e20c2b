"""Give every word of the corpus a vector from one library."""

import sys

from maxcosine.config.params import Params
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.project.stage import run
from maxcosine.sources.downloaded import reading
from maxcosine.vectors.embedding import mark_absent
from maxcosine.vectors.lookup import embed


def main(params: Params, library: str) -> None:
    output = params.paths.embed(library)
    with reading(params.paths.download(library)) as files:
        if not files:
            mark_absent(output)
            return
        corpus, summary = Corpus.load(params.paths.prepare), Summary.load(params.paths.prepare)
        embedding, extra = embed(
            corpus, files["vectors"], params.embed, params.export.extra_words, summary.lowercase, library
        )
    embedding.save(output)
    extra.save(output)
    train = embedding.coverage.splits["train"]
    print(
        f"{library} has no vector for {train.oov_words:,} of {train.words:,} train words "
        f"({train.oov_tokens / train.tokens:.2%} of tokens)."
    )
    if warning := embedding.coverage.warning():
        print(f"warning: {warning}", file=sys.stderr)


if __name__ == "__main__":
    run(main)
