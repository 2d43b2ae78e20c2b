"""`maxcosine finetune`."""

import os
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maxcosine.cli.options import Binary, ColumnNames, LabelNames, ModelFolder, parse_columns, read_labelled
from maxcosine.cli.terminal import note, printable
from maxcosine.config.machine import FULL_INSTALL
from maxcosine.errors import InputError
from maxcosine.paths import ENGLISH, model_folder

if TYPE_CHECKING:
    from maxcosine.corpus.pairs import LabelledPairs
    from maxcosine.tuning.task import Task


def command(
    model: ModelFolder,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="Labelled pairs, a folder or archive of splits, or -."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="New, empty, or an earlier export.")
    ],
    labels: LabelNames = None,
    columns: ColumnNames = None,
    binary: Binary = None,
    epochs: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="How many times to go through the pairs.")
    ] = 4,
    as_written: Annotated[
        bool,
        typer.Option(
            "--as-written",
            help="Have the new model read every pair whole, with its markup, and in any language.",
        ),
    ] = False,
) -> None:
    """Train an exported model further on your own pairs, and test whether that helped."""
    from maxcosine.config.catalog import has_model
    from maxcosine.members.start_from import Start
    from maxcosine.prediction.folder import Export, Manifest
    from maxcosine.prediction.predictor import Predictor
    from maxcosine.prediction.reading import Reading
    from maxcosine.sources.archives import describe
    from maxcosine.tuning.task import Task, as_read

    if not find_spec("torch"):
        raise InputError(f"Fine-tuning needs torch, which is not installed. {FULL_INSTALL}")
    manifest = Manifest.load(model)
    _check_output(output, model, file)
    if not has_model(manifest.model):
        raise InputError(
            f"This maxcosine has no code for {manifest.model}, the model in {model}. If that is "
            f"models/{manifest.model}.py of a project, set PYTHONPATH to that project's src folder."
        )
    read = _read(file, model, columns, labels)
    task = Task.of(read, manifest.labels, binary)
    manifest = replace(
        manifest,
        columns=parse_columns(columns) if columns else manifest.columns,
        integer_labels=tuple(labels.split(",")) if labels else manifest.integer_labels,
        reading=Reading() if as_written else manifest.reading,
    )
    old = replace(Export.load(model), manifest=manifest)
    try:
        before = Predictor(old)
    except InputError as error:
        raise InputError(f"The model in {model} cannot run. {error}") from None
    task, refused = as_read(task, old, before)
    for reason, skipped in refused.skipped.items():
        note(skipped.describe(reason, name_file=len(read) > 1))
    if refused.skipped and manifest.reading.language:
        note("To train on pairs in any language, give --as-written.")
    task.check_size()
    _announce(task, manifest.labels)

    from maxcosine.tuning.outcome import SPECIALISED, Outcome, tuned_card
    from maxcosine.tuning.retraining import retrained  # torch takes seconds to import

    start = Start.load(model)
    new = retrained(old, start, task, epochs)
    outcome = Outcome.of(before, Predictor(new), task)
    origin = ENGLISH if model == model_folder(ENGLISH) else model.resolve().name
    source = describe(Path(file.name or file.resolve().name))
    card = tuned_card(new, task, outcome, printable(origin), start.digest, printable(source), epochs)
    replace(new, manifest=replace(new.manifest, accuracy={"test": outcome.after})).save(output, card)
    for line in *outcome.figures, outcome.verdict, f"{output} holds the new model. {SPECIALISED}":
        print(printable(line))


def _check_output(output: Path, model: Path, file: Path) -> None:
    """Refuse now whatever would harm an input, or fail once the training is done."""
    from maxcosine.prediction.folder import check_destination

    for name in output, model_folder(output):  # a new folder `english` would hide the shipped model
        if name.resolve().is_relative_to(model.resolve()):
            raise InputError(
                f"{output} would replace or change the model to start from. Name another folder."
            )
    check_destination(output)
    if file.exists() and file.resolve().is_relative_to(output.resolve()):
        raise InputError(f"{output} holds the pairs to train on. Name another folder.")
    folder = output.resolve()
    above = next(parent for parent in folder.parents if parent.exists())
    for place in above, *[folder] * folder.exists():
        if not (place.is_dir() and os.access(place, os.W_OK)):
            raise InputError(f"{output} cannot be written, since {place} is no folder that you may write in.")


def _read(file: Path, model: Path, columns: str | None, labels: str | None) -> dict[str, "LabelledPairs"]:
    """One file as `evaluate` reads it, or a folder or archive of splits as the pipeline does."""
    from maxcosine.config.params import Columns, CorpusParams
    from maxcosine.corpus.layout import find_splits
    from maxcosine.corpus.preparation import read_corpus
    from maxcosine.prediction.folder import Manifest

    if "train" not in (layout := find_splits(file)):
        raise InputError(f"{file} has no file named train. Name the file to train on.")
    if len(layout) == 1:
        return {"train": read_labelled(file, model, columns, labels)}
    named = parse_columns(columns) if columns else Columns()
    params = CorpusParams(named, tuple(labels.split(",")) if labels else None)
    read = read_corpus(file, params, premises=partial(Manifest.load(model).reading.problem, "premise"))
    for pairs in read.values():
        for reason, skipped in pairs.skipped.items():
            note(skipped.describe(reason, name_file=True))
    return read


def _announce(task: "Task", old_labels: tuple[str, ...]) -> None:
    if task.overlapping:
        note(f"{task.overlapping:,} skipped, sharing a sentence with another split")
    if set(task.labels) != set(old_labels):
        note(
            f"The model's labels are {', '.join(old_labels)}, so it gets a new last layer for "
            f"{', '.join(task.labels)}."
            + " If these mean the same, say so with --labels."
            * (not task.from_old)
        )
    train, dev, test = (len(task.splits[name]) for name in ("train", "dev", "test"))
    note(f"Training on {train:,} pairs. Another {dev:,} choose the epoch, and {test:,} are held out.")
