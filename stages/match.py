"""Match every word to its closest one in the pair's other sentence, in one library or in both."""

from dataclasses import replace
from pathlib import Path

from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.edits import edits
from maxcosine.paths import Paths
from maxcosine.project.stage import run
from maxcosine.vectors.embedding import Embedding, common_vectors, is_absent, mark_absent
from maxcosine.vectors.encoder import ENCODER
from maxcosine.vectors.fusion import Fusion, Recipe
from maxcosine.vectors.matching import match
from maxcosine.vectors.space import Context, Space
from maxcosine.vectors.states import Encoded


def main(params: Params, space: str) -> None:
    output = params.paths.match(space)
    recipe = Recipe.of(space, params.match)
    if recipe.libraries == (ENCODER,):
        match_in_context(params.paths, recipe, output)
        return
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


def match_in_context(paths: Paths, recipe: Recipe, output: Path) -> None:
    if is_absent(paths.encode):
        mark_absent(output)
        return
    edit = "".join(digest for part, digest in edits().items() if part != "corpus")
    encoded = Encoded.load(paths.encode)
    table = encoded.states(paths.encode)
    matches, _ = match(replace(Corpus.load(paths.prepare), tokens=encoded.rows), table, recipe.ties)
    context = Context(paths.encode, encoded, recipe.ties, edit)
    Space(recipe.libraries, table, matches, context).save(output)
    recipe.save(output)


if __name__ == "__main__":
    run(main)
