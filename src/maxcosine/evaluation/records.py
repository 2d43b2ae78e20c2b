"""Turns folders of records into one set of results, wherever and whenever their members were trained."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine.config.catalog import MODELS, own_models
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.evaluation.origins import Inputs, describe_inputs, describe_pairs
from maxcosine.evaluation.results import Predictions, Results, member_name, read_members
from maxcosine.members.key import numerical
from maxcosine.members.record import Record
from maxcosine.paths import Paths

Scored = tuple[Record, Predictions]


def load_records(folders: Sequence[Path], average: str = "probabilities") -> Results:
    """The results of all these folders together. No weights are read.

    A folder is a report, its `runs`, or a project's `data/<name>/ensemble`, all of which need no corpus. It
    may also be a project's `data/<name>/train`, whose members are joined by `average` unless another of the
    folders says how.
    """
    found, stated = {}, {}
    for folder in folders:
        try:
            if saved := next((f for f in (folder / "runs", folder) if (f / "results.json").is_file()), None):
                found[folder] = Results.load(saved)
                stated[found[folder].average] = folder
            else:
                found[folder] = _of_project(folder, average)
        except InputError as error:
            raise InputError(str(error) if str(folder) in str(error) else f"{folder}: {error}") from None
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"The records in {folder} are damaged ({error!r}).") from None
    if len(stated) > 1:
        ways = " and ".join(f"{folder} averages {way}" for way, folder in stated.items())
        raise InputError(f"These records clash: {ways}. Give them the same ensemble.average.")
    return _join(found, next(iter(stated), average)) if len(found) > 1 else found[folders[0]]


def collect(paths: Paths, folders: Iterable[Path], average: str) -> Results:
    """The members in these folders, with what the earlier stages of their project say about their input."""
    corpus, entries = Corpus.load(paths.prepare), MODELS | own_models(paths.root)
    pairs = describe_pairs(paths, corpus)
    digests = {name: own.digest for name, own in pairs.items()}
    members, alignments = read_members(folders)
    for run, _ in members:
        if run.pairs and run.pairs != digests:
            raise InputError(
                f"{member_name(run)} was scored on other pairs than {paths.prepare} now holds. Run that "
                "project's pipeline to its end."
            )
        if run.model not in entries:
            raise InputError(f"{run.model} is not a model of this release or of {paths.root / 'models'}.")
    gold = {name: corpus.gold[rows] for name, rows in corpus.splits.items() if name != "train"}
    members = [(replace(run, pairs=digests), predictions) for run, predictions in members]
    results = Results.of(corpus.labels, gold, members, average)
    traits = {run.model: run.traits for run in results.runs}
    inputs = {model: describe_inputs(paths, corpus, entries[model], own) for model, own in traits.items()}
    return replace(results, pairs=pairs, inputs=inputs, alignments=alignments)


def project_of(train: Path) -> Paths:
    """The experiment whose `data/<name>/train` or `data/<name>/predict` this is."""
    data = train.resolve().parent
    return Paths(data.name, data.parent.parent)


def _of_project(folder: Path, average: str) -> Results:
    paths, folders = project_of(folder), {}
    for file in folder.glob("*/*/run.json"):
        run = Record.load(file.parent)
        # The first release had no predict stage: its train folders hold every split's probabilities.
        whole = run.diverged or "test" in Record.probabilities(file.parent)
        record = paths.predict(run.model) / run.member.name
        if (record / "run.json").is_file() and Record.load(record).history == run.history:
            folders[run] = record
        elif whole:
            folders[run] = file.parent
        else:
            raise InputError(f"{file.parent} has not been scored on test. Run that project's predict stages.")
    if not folders:
        raise InputError(
            f"{folder} holds no records. Give a report's folder, or a project's data/NAME/train."
        )
    if not paths.prepare.is_dir():
        raise InputError(f"{folder} must lie in its project's data/NAME, beside prepare, embed and match.")
    rank = {model: position for position, model in enumerate(MODELS)}
    runs = sorted(
        folders, key=lambda r: (rank.get(r.model, len(rank)), r.model, r.member.dropout, r.member.seed)
    )
    return collect(paths, [folders[run] for run in runs], average)


def _join(found: dict[Path, Results], average: str) -> Results:
    (origin, first), *_ = found.items()
    cells: dict[str, dict[float, dict[int, tuple[Scored, Path]]]] = {}
    recipes: dict[str, tuple[dict[str, Any], Path]] = {}
    inputs: dict[str, Inputs] = {}
    for folder, results in found.items():
        if cause := _other_pairs(first, results):
            raise InputError(f"{origin} and {folder} are records of different pairs: {cause}.")
        for record in results.members:
            run = record[0]
            inputs.setdefault(run.model, results.inputs[run.model])
            recipe = _recipe(run, results.inputs[run.model])
            known, source = recipes.setdefault(run.model, (recipe, folder))
            if differing := [key for key in known | recipe if known.get(key) != recipe.get(key)]:
                key = differing[0]
                raise InputError(
                    f"The records of {run.model} clash: {key} is {known.get(key)} in {source} and "
                    f"{recipe.get(key)} in {folder}. Members of one model must have the same settings."
                )
            seeds = cells.setdefault(run.model, {}).setdefault(run.member.dropout, {})
            earlier, source = seeds.setdefault(run.member.seed, (record, folder))
            if not _same_member(earlier, record):
                raise InputError(
                    f"Two records of {member_name(run)} clash: {source} and {folder} hold different "
                    "trainings of it. Leave one out."
                )
    members = [record for model in cells.values() for cell in model.values() for record, _ in cell.values()]
    alignments = {name: own for results in found.values() for name, own in results.alignments.items()}
    joined = Results.of(first.labels, first.gold, members, average)
    return replace(joined, pairs=first.pairs, inputs=inputs, alignments=alignments)


def _other_pairs(first: Results, second: Results) -> str | None:
    if not (first.pairs and second.pairs):
        return "the first release's ensemble folder does not say which it had, so give its train folder"
    if lone := sorted(set(first.pairs) ^ set(second.pairs)):
        return (
            f"only one has the evaluation set {lone[0]}. Add it to the other's project, which trains nothing"
        )
    for name, ours in first.pairs.items():
        if ours.digest != (theirs := second.pairs[name]).digest:
            return (
                f"their {name} splits differ in words or labels ({ours.count:,} pairs from {ours.source}, "
                f"and {theirs.count:,} from {theirs.source})"
            )
    return None


def _recipe(run: Record, inputs: Inputs) -> dict[str, Any]:
    """What all members of a model must share. A file counts by its contents, whatever its name."""
    settings = {key: value for key, value in inputs.settings.items() if not key.startswith("sources.")}
    vectors: dict[str, str | float] = {}
    for name, library in inputs.libraries.items():  # the members of one archive share its checksum
        vectors[f"the checksum of {name}"] = library.sha256
        vectors[f"the mean length of {name}'s vectors"] = library.mean_length
    trained = {f"train.{key}": value for key, value in numerical(run.settings).items()}
    del trained["train.precision"]  # like the device, it follows the machine and changes only the rounding
    return {**trained, **settings, **vectors, "the model that it starts from": run.start or None}


def _same_member(first: Scored, second: Scored) -> bool:
    """One training, which may have been scored twice. Its timings tell it from a repeat."""
    return (first[0].history, first[0].diverged) == (second[0].history, second[0].diverged) and all(
        np.allclose(own, second[1][split], atol=1e-3) for split, own in first[1].items()
    )


def find_corpus(
    results: Results, paths: Paths, folders: Sequence[Path] = (), split: str = "test"
) -> Corpus | None:
    """The corpus of this experiment, or else one that lies beside the records. Its `split` must be theirs."""
    places = [paths.prepare, *(project_of(folder).prepare for folder in folders)]
    if (place := next((each for each in places if (each / "corpus.json").is_file()), None)) is None:
        return None
    corpus, theirs = Corpus.load(place), results.pairs[split]
    if not (
        split in corpus.splits
        and corpus.digest(split) == theirs.digest
        and np.array_equal(corpus.gold[corpus.splits[split]], results.gold[split])
    ):
        raise InputError(
            f"The records are of different pairs than {place}: their {split} split, {theirs.count:,} pairs "
            f"from {theirs.source}, has other words or labels. Prepare that corpus, or use another name."
        )
    return corpus


def check_replaceable(folder: Path, results: Results) -> None:
    """Refuse to save `results` over a record that they do not hold."""
    kept = {(member_name(run), run.history): run.pairs.items() for run in results.runs}
    for file in sorted(folder.glob("*/*/run.json")):
        run = Record.load(file.parent)
        if (own := kept.get((member_name(run), run.history))) is None or not run.pairs.items() <= own:
            raise InputError(
                f"{file.parent} is not among these records, and would be lost. Add {folder.parent} to them, "
                "choose another --name, or delete that folder."
            )
