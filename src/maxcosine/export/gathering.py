"""Gathers one trained ensemble from the pipeline's artifacts, and proves that they belong together.

The engines keep the stages in step, but `maxcosine export` can be run after half a pipeline. Then the data
on disk may be newer than the weights, or the weights newer than the accuracy.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxcosine.config.catalog import MODELS
from maxcosine.corpus.preparation import load_sentences
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.tokens import tokenise
from maxcosine.errors import InputError
from maxcosine.export.card import model_card
from maxcosine.export.graph import build_graph
from maxcosine.export.torch_network import TorchNetwork
from maxcosine.members.key import data_digest
from maxcosine.members.record import Record
from maxcosine.paths import Paths
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.folder import Export, Manifest
from maxcosine.prediction.lexicon import Lexicon, WordTable
from maxcosine.prediction.onnx_network import OnnxNetwork
from maxcosine.prediction.reading import Reading
from maxcosine.prediction.samples import ROUNDING, repeats_samples, with_edits, with_samples
from maxcosine.records.arms import BY_CONTENT
from maxcosine.records.inputs import Inputs, describe_inputs
from maxcosine.records.migration import stated_params
from maxcosine.records.provenance import Settings
from maxcosine.records.results import Ensemble
from maxcosine.sources.pretrained import Pretrained
from maxcosine.vectors.embedding import Coverage, Embedding, ExtraWords
from maxcosine.vectors.encoder import ENCODER, LENGTH
from maxcosine.vectors.fusion import Fusion, Recipe
from maxcosine.vectors.matching import match
from maxcosine.vectors.space import Space

PAIRS = 500
"""How many pairs, spread over each split, the export must predict as the records do."""
TOLERANCE = 0.01
"""On the mean difference in probability. Stored predictions may have been made in mixed precision."""
EIGHT_BIT_DRIFT = 0.2 * LENGTH
"""How far a sentence's vectors in eight bits may lie from another processor's, on average."""
UNTIPPED = 0.99
"""The share of matches, or of answers, that must agree. Rounding may tip a match that was all but tied."""


class OutOfStep(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The stages are out of step: {cause}. Run the pipeline to its end first.")


def gather(
    paths: Paths, ensemble: Ensemble, carry: bool = True, reading: Reading | None = None
) -> tuple[Export, str]:
    """The export and its model card. Its settings are `reading` and the artifacts', never the params.

    Without `carry`, an encoder is only named, by its revision and checksums, and the graph holds no weights.
    """
    corpus, summary = Corpus.load(paths.prepare), Summary.load(paths.prepare)
    folder = paths.match(MODELS[ensemble.model].space)
    recipe, space = Recipe.load(folder), Space.load(folder)
    for cause in _differences(paths, corpus, space, ensemble):
        raise OutOfStep(cause)
    lexicon: Lexicon | EncoderLexicon
    coverage = {}
    if space.context:
        lexicon = EncoderLexicon.of(space.context.encoded.encoder, paths.download(ENCODER))
        lexicon = replace(lexicon, carried=carry)
    else:
        lexicon = _tables(paths, corpus, Fusion.load(folder))
        coverage = {name: Coverage.load(paths.embed(name)) for name in recipe.libraries}
    manifest = Manifest(
        model=ensemble.model,
        hidden=ensemble.runs[0].settings.hidden,
        labels=corpus.labels,
        members=tuple(run.member.name for run in ensemble.runs),
        average=ensemble.average,
        lowercase=summary.lowercase,
        window=ensemble.arm.params.get("embed.window", 0),
        ties=recipe.ties,
        columns=summary.columns,
        integer_labels=summary.integer_labels,
        accuracy={split: ensemble.accuracy(split) for split in ensemble.gold},
        keys=tuple(run.key for run in ensemble.runs),
        traits=ensemble.runs[0].traits,
        samples=(),
        weights_in_graph=carry or not space.context,
        reading=reading or Reading(),
    )
    weights = [Record.weights(paths.train(run.model) / run.member.name) for run in ensemble.runs]
    text = load_sentences(paths.prepare).slice(len(corpus.splits["train"])).to_pydict()
    sentences = [
        sentence for pair in zip(text["premise"], text["hypothesis"], strict=True) for sentence in pair
    ]
    export = with_edits(_replayed(Export(manifest, lexicon, weights), corpus, space, ensemble, sentences))
    return export, model_card(export, ensemble, summary, coverage)


def _tables(paths: Paths, corpus: Corpus, fusion: Fusion) -> Lexicon:
    embeddings = {name: Embedding.load(paths.embed(name)) for name in fusion.libraries}
    shared = embeddings[fusion.libraries[0]].settled(corpus)
    libraries = {
        name: WordTable.of(corpus.words, shared, embedding, ExtraWords.load(paths.embed(name)))
        for name, embedding in embeddings.items()
    }
    return Lexicon(libraries, shared, fusion)


def _differences(paths: Paths, corpus: Corpus, space: Space, ensemble: Ensemble) -> Iterator[str]:
    """Where the stages' files are not what the records say, in the stages' order. Only the first counts."""
    entry, stated = MODELS[ensemble.model], ensemble.arm
    digests = {split: pairs.digest for split, pairs in stated.pairs.items()}
    for split in _changed(digests, {split: corpus.digest(split) for split in corpus.splits}):
        yield f"the pairs of {split} are not those that the results were made from"

    if not (
        _make_up(paths, entry.space, space)
        and len(space.matches) == len(corpus.tokens)
        and len(space.context.encoded.known if space.context else space.table) == len(corpus.words)
        and {run.data for run in ensemble.runs} <= {"", data_digest(corpus, space)}
    ):
        yield f"the word vectors or matches are not those that {ensemble.model} was trained on"

    # Another file or window may change only the words of test, which no member's digest covers.
    found = describe_inputs(paths, corpus, entry, ensemble.runs[0].traits)
    now = stated_params(paths, entry, stated.pairs["train"], found)
    for key in _changed(_settings(stated.params, stated.inputs), _settings(now, found)):
        yield f"{key} is not what the results were made with"

    for run in ensemble.runs:  # a member that trains for longer keeps its key, so its history counts too
        folder = paths.train(run.model) / run.member.name
        held = Record.load(folder) if folder.is_dir() else None
        if held is None or (held.key, held.history) != (run.key, run.history):
            yield f"{folder} does not hold the member that the results were made from"


def _changed(stated: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    """A switch that older records do not state was off."""
    return [key for key in {**stated, **found} if stated.get(key, False) != found.get(key, False)]


def _settings(params: Settings, inputs: Inputs) -> Settings:
    """With each library known by its content. The corpus is known by its pairs."""
    own = {key: value for key, value in params.items() if not key.startswith(BY_CONTENT)}
    return own | {f"sources.{name}": library.sha256 for name, library in inputs.libraries.items()}


def _make_up(paths: Paths, name: str, space: Space) -> bool:
    """Whether the encoder or the libraries that the export would take are those of this space."""
    if space.context:
        return Pretrained.load(paths.download(ENCODER)) == space.context.encoded.encoder.origin
    matrices = {library: Embedding.load(paths.embed(library)).matrix for library in space.libraries}
    try:
        table = Fusion.load(paths.match(name)).apply(matrices)
    except ValueError:  # the libraries no longer fit each other, or the fusion
        return False
    return table.shape == space.table.shape and np.allclose(table, np.asarray(space.table), atol=1e-5)


def _read_again(
    export: Export, corpus: Corpus, space: Space, sentences: Sequence[str], chosen: Sequence[int]
) -> tuple[Corpus, np.ndarray]:
    """The `chosen` pairs as the export reads them from text, which must be as the members read them."""

    def require(same: object, what: str) -> None:
        if not same:
            raise InputError(
                f"An export would not give the report's answers, because it gives a pair other {what} than "
                "the stages did. If you edited how they are made, make the same edit for prediction."
            )

    numbered = enumerate(sentences, 2 * len(corpus.splits["train"]))
    tokens = {number: tokenise(text, export.manifest.lowercase) for number, text in numbered}
    words = np.array(corpus.words, object)[corpus.tokens]
    require(all(own == words[corpus.span(number)].tolist() for number, own in tokens.items()), "tokens")

    pairs = [(tokens[2 * pair], tokens[2 * pair + 1], 0) for pair in chosen]
    own, table = export.lexicon.embed(pairs, export.manifest.window)
    spans, rows = [corpus.span(2 * pair + side) for pair in chosen for side in (0, 1)], space.rows(corpus)
    coarse = space.context and space.context.encoded.encoder.eight_bits
    for number, span in enumerate(spans):
        at, stored = own.tokens[own.span(number)], space.table[rows[span]]
        if coarse:  # the stages may have run on a processor that rounds otherwise
            require(np.linalg.norm(table[at] - stored, axis=1).mean() < EIGHT_BIT_DRIFT, "vectors")
            table[at] = stored
        require(np.allclose(table[at], stored, 2e-3, 1e-3), "vectors")  # an encoder's are in half precision
    matches = np.concatenate([space.matches[span] for span in spans])
    require((match(own, table, export.manifest.ties)[0] == matches).mean() >= UNTIPPED, "matches")
    return own, table


def _replayed(
    export: Export, corpus: Corpus, space: Space, ensemble: Ensemble, sentences: Sequence[str]
) -> Export:
    """The export with its samples and its graph, once torch has repeated the stored predictions.

    `sentences` are the text of all pairs after train.
    """
    spread = {split: slice(None, None, -(-len(gold) // PAIRS)) for split, gold in ensemble.gold.items()}
    chosen = [pair for split, some in spread.items() for pair in corpus.splits[split][some]]
    stored = np.concatenate([ensemble.probabilities(split)[some] for split, some in spread.items()])
    pairs = _read_again(export, corpus, space, sentences, chosen)
    try:
        network = TorchNetwork(export)
    except InputError:
        raise OutOfStep(f"the stored weights do not fit the code of {ensemble.model}") from None
    in_torch = network(*pairs).probabilities
    if not np.abs(in_torch - stored).mean() <= TOLERANCE:
        raise OutOfStep(f"the export does not repeat the stored predictions of {ensemble.model}")
    return with_graph(with_samples(export, network, sentences), pairs, in_torch)


def with_graph(export: Export, pairs: tuple[Corpus, np.ndarray], in_torch: np.ndarray) -> Export:
    """The export with its own graph or a new one, if that can be made and repeats torch's answers."""
    try:
        width, in_context = export.lexicon.width, export.lexicon.in_context
        graph = export.graph or build_graph(export.manifest, export.weights, width, in_context)
        light = replace(export, graph=graph)
        in_graph = OnnxNetwork(light)
        differences = np.abs(in_graph(*pairs).probabilities - in_torch).max(axis=1)
        if (differences <= ROUNDING).mean() >= UNTIPPED and repeats_samples(light, in_graph):
            return light
        cause = "Its graph gives other answers."
    except Exception as error:  # those of torch's exporter and of ONNX Runtime have no common class
        cause = str(error).strip().partition("\n")[0]
    print(f"note: {export.manifest.model} gets no model.onnx, so this export runs in torch. {cause}")
    return replace(export, graph=None)
