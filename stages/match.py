"""Match every word to its closest one in the pair's other sentence, in one library or in both."""

from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.project.stage import run
from maxcosine.vectors.embedding import Embedding, common_vectors, is_absent, mark_absent
from maxcosine.vectors.fusion import Fusion, Recipe
from maxcosine.vectors.matching import match
from maxcosine.vectors.space import Space


def main(params: Params, space: str) -> None:
    output = params.paths.match(space)
    recipe = Recipe.of(space, params.match)
    folders = {library: params.paths.embed(library) for library in recipe.libraries}
    if any(map(is_absent, folders.values())):
        mark_absent(output)
        return
    corpus = Corpus.load(params.paths.prepare)
    embeddings = {library: Embedding.load(folder) for library, folder in folders.items()}
    common = common_vectors(embeddings, corpus.shared)
    fusion = Fusion.fit(common, params.match.fusion, params.match.cca_directions)
    table = fusion.apply({library: embedding.matrix for library, embedding in embeddings.items()})
    matches, _ = match(corpus, table, params.match.ties)
    Space(recipe.libraries, table, matches).save(output)
    fusion.save(output)
    recipe.save(output)


if __name__ == "__main__":
    run(main)
