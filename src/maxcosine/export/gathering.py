"""Gathers one trained ensemble from the pipeline's artifacts, and proves that they belong together.

The engines keep the stages in step, but `maxcosine export` can be run after half a pipeline. Then the data
on disk may be newer than the weights, or the weights newer than the accuracy.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from maxcosine.config.catalog import MODELS
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.evaluation.origins import Inputs, describe_inputs
from maxcosine.evaluation.results import Ensemble, Results
from maxcosine.export.card import model_card
from maxcosine.export.folder import Export, Manifest
from maxcosine.export.graph import build_graph
from maxcosine.export.lexicon import Lexicon, WordTable
from maxcosine.export.networks import ROUNDING, TorchNetwork
from maxcosine.export.predictor import Predictor
from maxcosine.members.key import data_digest
from maxcosine.members.record import Record
from maxcosine.paths import Paths
from maxcosine.vectors.embedding import Embedding, ExtraWords
from maxcosine.vectors.fusion import Fusion, Recipe
from maxcosine.vectors.space import Space

PAIRS = 128
"""How many pairs of each split the export must predict as the records do."""
TOLERANCE = 0.01
"""On the mean difference in probability. Stored predictions may have been made in mixed precision."""


class OutOfStep(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The stages are out of step: {cause}. Run the pipeline to its end first.")


def choose(results: Results, model: str, dropout: float | None = None) -> Ensemble:
    """The model's ensemble at this dropout, or the one that is best on dev."""
    ensembles = [ensemble for ensemble in results.ensembles if ensemble.model == model]
    if not ensembles:
        trained = ", ".join(dict.fromkeys(ensemble.model for ensemble in results.ensembles))
        raise InputError(f"No {model} has been trained here. The trained models are {trained}.")
    wanted = [ensemble for ensemble in ensembles if dropout in (None, ensemble.dropout)]
    if not wanted:
        trained = ", ".join(str(ensemble.dropout) for ensemble in ensembles)
        raise InputError(f"{model} was not trained at dropout {dropout}, only at {trained}.")
    return max(wanted, key=lambda ensemble: ensemble.accuracy("dev"))


def gather(paths: Paths, results: Results, ensemble: Ensemble) -> tuple[Export, str]:
    """The export and its model card. All settings come from the artifacts, and none from params."""
    corpus, summary = Corpus.load(paths.prepare), Summary.load(paths.prepare)
    space = paths.match(MODELS[ensemble.model].space)
    recipe, fusion = Recipe.load(space), Fusion.load(space)
    embeddings = {name: Embedding.load(paths.embed(name)) for name in recipe.libraries}
    _check_pairs(corpus, ensemble)
    _check_vectors(corpus, Space.load(space), embeddings, fusion, ensemble)
    traits = ensemble.runs[0].traits
    _check_inputs(
        describe_inputs(paths, corpus, MODELS[ensemble.model], traits), results.inputs[ensemble.model]
    )

    coverage = {name: embedding.coverage for name, embedding in embeddings.items()}
    settings = coverage[recipe.libraries[0]]
    # With windows pooled over all splits, the dev and test words were settled before training too.
    shared = corpus.shared if settings.scope == "train" else len(set(corpus.words))
    libraries = {
        name: WordTable.of(corpus.words, shared, embedding, ExtraWords.load(paths.embed(name)))
        for name, embedding in embeddings.items()
    }
    manifest = Manifest(
        model=ensemble.model,
        hidden=ensemble.runs[0].settings.hidden,
        labels=corpus.labels,
        members=tuple(run.member.name for run in ensemble.runs),
        average=ensemble.average,
        lowercase=summary.lowercase,
        window=settings.window,
        ties=recipe.ties,
        columns=summary.columns,
        integer_labels=summary.integer_labels,
        accuracy={split: ensemble.accuracy(split) for split in ensemble.gold},
        keys=tuple(run.key for run in ensemble.runs),
        traits=traits,
        samples=(),
    )
    weights = [_weights(paths, record) for record in ensemble.runs]
    export = _checked(Export(manifest, Lexicon(libraries, shared, fusion), weights), corpus, ensemble)
    return export, model_card(export, ensemble, summary, coverage)


def _check_pairs(corpus: Corpus, ensemble: Ensemble) -> None:
    """Each split must be the one that the records name. Those of format 1 have only the gold labels."""
    for split in dict.fromkeys([*corpus.splits, *ensemble.gold]):
        same = split in corpus.splits
        if same and split != "train":
            same = np.array_equal(corpus.gold[corpus.splits[split]], ensemble.gold.get(split, []))
        if same and (stated := {run.pairs.get(split) for run in ensemble.runs if run.pairs}):
            same = stated == {corpus.digest(split)}
        if not same:
            raise OutOfStep(f"the pairs of {split} are not those that the results were made from")


def _check_vectors(
    corpus: Corpus, space: Space, embeddings: Mapping[str, Embedding], fusion: Fusion, ensemble: Ensemble
) -> None:
    """The libraries must make up the space, and the space must be the one that the members trained on."""
    matrices = {name: embedding.matrix for name, embedding in embeddings.items()}
    try:
        table = fusion.apply(matrices)
    except ValueError:  # the libraries no longer fit each other, or the fusion
        table = np.empty(0)
    if (
        table.shape != space.table.shape
        or (len(table), len(space.matches)) != (len(corpus.words), len(corpus.tokens))
        or not np.allclose(table, space.table, atol=1e-5)
        or not {run.data for run in ensemble.runs} <= {"", data_digest(corpus, space)}
    ):
        raise OutOfStep(f"the word vectors or matches are not those that {ensemble.model} was trained on")


def _check_inputs(found: Inputs, stated: Inputs) -> None:
    """Another file or window may change only the words of test, which no member's digest covers."""
    for name, library in stated.libraries.items():
        if name not in found.libraries or found.libraries[name].sha256 != library.sha256:
            raise OutOfStep(f"sources.{name} is not the file that the results were made from")
    for key, value in stated.settings.items():
        if not key.startswith("sources.") and found.settings.get(key) != value:
            raise OutOfStep(f"the results were made with {key} at {value}")


def _weights(paths: Paths, record: Record) -> dict[str, np.ndarray]:
    """A member that trains for longer keeps its key, so its history must agree too."""
    folder = paths.train(record.model) / record.member.name
    run = Record.load(folder) if folder.is_dir() else None
    if run is None or (run.key, run.history) != (record.key, record.history):
        raise OutOfStep(f"{folder} does not hold the member that the results were made from")
    return Record.weights(folder)


def _checked(export: Export, corpus: Corpus, ensemble: Ensemble) -> Export:
    """The export with its graph, once it has repeated the stored predictions in torch and in ONNX Runtime.

    A project may have edited a model that the graph restates. Its export then goes without a graph.
    """

    def text(sentence: int) -> str:
        return " ".join(corpus.words[row] for row in corpus.tokens[corpus.span(sentence)])

    def probabilities(candidate: Export) -> np.ndarray:
        predictions = Predictor(candidate).answers((text(2 * i), text(2 * i + 1)) for i in sample)
        return np.array([list(prediction.probabilities.values()) for prediction in predictions])

    sample = [pair for split in ensemble.gold for pair in corpus.splits[split][:PAIRS]]
    stored = np.concatenate([ensemble.probabilities(split)[:PAIRS] for split in ensemble.gold])
    try:
        in_torch = probabilities(export)
    except InputError:
        raise OutOfStep(f"the stored weights do not fit the code of {ensemble.model}") from None
    if not np.abs(in_torch - stored).mean() <= TOLERANCE:
        raise OutOfStep(f"the export does not repeat the stored predictions of {ensemble.model}")
    export = replace(export, manifest=replace(export.manifest, samples=TorchNetwork(export).samples()))
    try:
        light = replace(export, graph=build_graph(export.manifest, export.weights, export.lexicon.width))
        in_onnx = probabilities(light) if light.graph else in_torch
        # Rounding may tip a learned match that was all but tied, so a few pairs may differ by more.
        same = np.quantile(np.abs(in_onnx - in_torch), 0.95) <= ROUNDING
        if same and np.abs(in_onnx - stored).mean() <= TOLERANCE:
            return light
        cause = "its predictions differ"
    except Exception as error:  # ONNX Runtime's errors have no common class
        cause = f"{type(error).__name__}: {error}"
    print(f"note: model.onnx is left out, since it does not fit the code of {ensemble.model} ({cause}).")
    return export
