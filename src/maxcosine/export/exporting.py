"""Gathers one trained ensemble from the pipeline's artifacts."""

from pathlib import Path

from maxcosine.config.catalog import MODELS
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.evaluation.results import Ensemble, Results
from maxcosine.export.card import model_card
from maxcosine.export.export import Export
from maxcosine.export.lexicon import Lexicon, Library
from maxcosine.export.manifest import Manifest
from maxcosine.training.run import Run
from maxcosine.vectors.embedding import Embedding, ExtraWords
from maxcosine.vectors.fusion import Fusion
from maxcosine.vectors.recipe import Recipe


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


def gather(data: Path, ensemble: Ensemble) -> tuple[Export, str]:
    """The export and its model card. All settings come from the artifacts in `data`, none from params."""
    corpus, summary = Corpus.load(data / "prepare"), Summary.load(data / "prepare")
    space = data / "match" / MODELS[ensemble.model].space
    recipe = Recipe.load(space)

    libraries, coverage = {}, {}
    for name in recipe.libraries:
        embedding = Embedding.load(data / "embed" / name)
        if len(embedding.matrix) != len(corpus.words):
            raise out_of_date(data)
        # With windows pooled over all splits, the dev and test words were settled before training too.
        shared = corpus.shared if embedding.coverage.scope == "train" else len(set(corpus.words))
        libraries[name] = Library.of(corpus.words, shared, embedding, ExtraWords.load(data / "embed" / name))
        coverage[name] = embedding.coverage

    manifest = Manifest(
        model=ensemble.model,
        hidden=ensemble.runs[0].settings.hidden,
        labels=corpus.labels,
        members=tuple(run.member.name for run in ensemble.runs),
        average=ensemble.average,
        lowercase=summary.lowercase,
        window=embedding.window,
        ties=recipe.ties,
        columns=summary.columns,
        integer_labels=summary.integer_labels,
        accuracy={split: ensemble.accuracy(split) for split in ensemble.gold},
    )
    folders = [data / "train" / ensemble.model / member for member in manifest.members]
    if [Run.load(folder).key for folder in folders] != [run.key for run in ensemble.runs]:
        raise out_of_date(data)
    lexicon = Lexicon(libraries, shared, Fusion.load(space))
    export = Export(manifest, lexicon, [Run.weights(folder) for folder in folders])
    return export, model_card(export, ensemble, summary, coverage)


def out_of_date(data: Path) -> InputError:
    return InputError(
        f"The stages in {data} are out of step with each other. Run the pipeline to its end first."
    )
