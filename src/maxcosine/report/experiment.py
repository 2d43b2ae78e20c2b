"""Everything that a report is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.parquet

from maxcosine.config.catalog import PAPER_VARIANTS
from maxcosine.config.params import Params
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.evaluation.contrasts import best_ensemble
from maxcosine.evaluation.results import Ensemble, Results
from maxcosine.evaluation.scores import Score, Scores
from maxcosine.vectors.embedding import Embedding, is_absent

LIBRARIES = ("glove", "word2vec")


@dataclass(frozen=True)
class Experiment:
    params: Params
    results: Results
    corpus: Corpus
    summary: Summary
    embeddings: dict[str, Embedding]
    """For each library that is set."""
    groups: dict[str, np.ndarray]
    """Per split, each pair's premise, numbered from 0."""
    categories: dict[str, list[str | None]]

    @classmethod
    def load(cls, params: Params) -> "Experiment":
        prepared = params.paths.prepare
        results, corpus = Results.load(params.paths.ensemble), Corpus.load(prepared)
        folders = {library: params.paths.embed(library) for library in LIBRARIES}
        embeddings = {name: Embedding.load(path) for name, path in folders.items() if not is_absent(path)}
        with (prepared / "pairs.parquet").open("rb") as stream:
            pairs = pyarrow.parquet.ParquetFile(stream).read(["premise", "category"])
        groups, categories = {}, {}
        for split in results.splits:
            rows = pairs.slice(corpus.splits[split].start, len(corpus.splits[split])).to_pydict()
            groups[split] = np.unique(np.array(rows["premise"], object), return_inverse=True)[1]
            categories[split] = rows["category"]
        return cls(params, results, corpus, Summary.load(prepared), embeddings, groups, categories)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {split: Scores(self.results, split, groups) for split, groups in self.groups.items()}

    def score(self, ensemble: Ensemble, split: str) -> Score:
        """The ensemble's accuracy, which for a lone member is that member's."""
        return self.scores[split].ensembles.get(ensemble) or self.scores[split].singles[ensemble]

    @property
    def evaluation_sets(self) -> tuple[str, ...]:
        return tuple(split for split in self.results.splits if split not in ("dev", "test"))

    @cached_property
    def featured(self) -> list[Ensemble]:
        """The ensemble that is best on dev and, if that is another, the best of the paper's variants."""
        best, variant = self.results.best, best_ensemble(self.results.ensembles, *PAPER_VARIANTS)
        return [best, variant] if variant and variant is not best else [best]

    def oov_shares(self, library: str, split: str) -> np.ndarray:
        """(pairs,): the percentage of each pair's tokens that have no vector in this library."""
        pairs = self.corpus.splits[split]
        edges = self.corpus.offsets[2 * pairs.start : 2 * pairs.stop + 1 : 2]
        missing = ~self.embeddings[library].pretrained[self.corpus.tokens[edges[0] : edges[-1]]]
        return 100 * np.add.reduceat(missing, edges[:-1] - edges[0], dtype=np.int64) / np.diff(edges)
