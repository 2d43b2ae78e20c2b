"""Turns folders of records into one set of results, wherever and whenever their members were trained."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine.config.catalog import MODELS, own_models
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.evaluation.arms import Arm, Scored, grouped, labelled, shown
from maxcosine.evaluation.folder import holds_records
from maxcosine.evaluation.origins import Settings, SplitOrigin, describe_inputs, describe_pairs, public
from maxcosine.evaluation.results import Results
from maxcosine.members.key import data_digest
from maxcosine.members.record import Record
from maxcosine.members.store import holds
from maxcosine.paths import Paths
from maxcosine.storage import Arrays
from maxcosine.vectors.space import Space

PRIVATE = ("sources", "evaluation_sets", "train.start_from")
"""The keys whose values may hold a path or a password."""
Tested = tuple[dict[str, SplitOrigin], Arrays]
"""The splits, and their gold labels."""


def load_records(
    folders: Sequence[Path], average: str = "probabilities", home: Paths | None = None
) -> Results:
    """The results of all these folders together. No weights are read.

    A folder is a report, its `runs`, a project's `data/<name>/ensemble`, or one arm's or member's folder
    within those. It may also be a project's `data/<name>/train`, whose members are joined by `average`
    unless another of the folders says how. What lies outside the experiment `home` is marked as joined.
    """
    load, found = cache(_load), {}
    for folder in folders:
        if root := next(
            filter(holds_records, [folder / "runs", folder, *folder.resolve().parents[:2]]), None
        ):
            found[folder] = _part(load(root), root, folder)
    average = next((results.average for results in found.values()), average)
    found = {folder: found.get(folder) or _of_train_folder(folder, average) for folder in folders}
    for folder, results in found.items():
        if home and not any(
            folder.resolve().is_relative_to(own.resolve()) for own in (home.data, home.report)
        ):
            found[folder] = _marked_joined(results)
    return _join({str(folder): results for folder, results in found.items()})


def join_sweep(workspaces: Sequence[tuple[Path, Settings]]) -> Results:
    """A sweep's results, from each workspace's ensemble folder and values. The first is the reference."""
    found = {}
    for (folder, _), values in zip(workspaces, _public([values for _, values in workspaces]), strict=True):
        results = Results.load(folder)
        found[labelled(values)] = replace(results, arms=tuple(replace(a, swept=values) for a in results.arms))
    return _join(found)


def collect(paths: Paths, folders: Iterable[Path], average: str) -> Results:
    """The members in these folders, with what the earlier stages of their project say about their input."""
    corpus, entries = Corpus.load(paths.prepare), MODELS | own_models(paths.root)
    pairs, gold = _tested(paths, corpus)
    digests, arms = {name: own.digest for name, own in pairs.items()}, []
    examples = cache(lambda space: data_digest(corpus, Space.load(paths.match(space))))
    for members in grouped(map(Scored.load, folders), lambda member: (member.run.model, member.run.traits)):
        run = members[0].run
        if run.model not in entries:
            raise InputError(f"{run.model} is not a model of this release or of {paths.root / 'models'}.")
        for member in members:
            if member.run.data and member.run.data != examples(entries[run.model].space):
                raise InputError(
                    f"{member.folder} was trained on other examples than {paths.data} now holds. Run that "
                    "project's pipeline to its end."
                )
        inputs = describe_inputs(paths, corpus, entries[run.model], run.traits)
        arms.append(
            Arm(tuple(_published(member, digests, paths) for member in members), average, inputs, pairs)
        )
    return Results.of(corpus.labels, gold, arms)


def keep_joined(results: Results, paths: Paths) -> Results:
    """These results, with the records in the experiment's report that the same command did not put there.

    Those that it leaves out are set aside, unless the store holds their members.
    """
    if not holds_records(paths.records):
        return results
    trained = {(run.model, run.member) for run in results.runs}

    def foreign(arm: Arm, member: Scored) -> bool:
        if bool(arm.swept) != bool(results.arms[0].swept):
            return True
        if member.joined is None:
            return (arm.model, member.run.member) not in trained and not holds(paths, member.run)
        return member.joined

    try:
        earlier = Results.load(paths.records)
        if (kept := _only(earlier, foreign)).arms:
            results = _join({"this run": results, str(paths.records): _marked_joined(kept)})
    except InputError as error:
        raise InputError(
            f"{paths.report} is left as it is, since it may hold records from elsewhere. {error} Give that "
            "folder another name, or delete it, and run again."
        ) from None
    trainings = {(run.model, run.member, run.training) for run in results.runs}
    replaced = (run for run in earlier.runs if (run.model, run.member, run.training) not in trainings)
    if not all(holds(paths, run) for run in replaced):
        earlier.save(aside := paths.replaced_records / earlier.fingerprint)
        print(f"note: this run replaces the records in {paths.records}. A copy of them is in {aside}.")
    return results


def check_replaceable(folder: Path, results: Results) -> None:
    """Refuse to save `results` over a record that they do not hold."""
    for file in sorted(folder.glob("*/*/run.json")):
        old = Record.load(file.parent, files=False)
        if not any(
            (old.model, old.member, old.history) == (run.model, run.member, run.history)
            and old.pairs.items() <= run.pairs.items()
            for run in results.runs
        ):
            raise InputError(
                f"{file.parent} is not among these records, and would be lost. Add {folder.parent} to them, "
                "choose another --name, or delete that folder."
            )


def check_same_pairs(experiments: Mapping[str, Paths]) -> None:
    """Refuse experiments, given by what to call them, that were not prepared from the same raw pairs."""
    _check_same({name: _tested(paths, Corpus.load(paths.prepare)) for name, paths in experiments.items()})


def find_corpus(
    results: Results, paths: Paths, folders: Sequence[Path] = (), split: str = "test"
) -> Corpus | None:
    """The corpus of this experiment, or else one that lies beside the records. Its `split` must be theirs."""
    places = [paths, *map(project_of, folders)]
    if (place := next((each for each in places if (each.prepare / "corpus.json").is_file()), None)) is None:
        return None
    corpus, theirs = Corpus.load(place.prepare), results.pairs[split]
    pairs, gold = _tested(place, corpus)
    if not (
        split in gold
        and pairs[split].same_sentences(theirs)
        and np.array_equal(gold[split], results.gold[split])
    ):
        raise InputError(
            f"The records are of different pairs than {place.prepare}: their {split} split, "
            f"{theirs.count:,} pairs from {theirs.source}, has other words or labels. Prepare that corpus, "
            "or use another name."
        )
    return corpus


def project_of(stage: Path) -> Paths:
    """The experiment in whose `data/<name>` this folder lies."""
    data = stage.resolve().parent
    return Paths(data.name, data.parent.parent)


def _load(folder: Path) -> Results:
    """Format 1 does not describe its pairs, so they come from the project that it lies in."""
    results, paths = Results.load(folder), project_of(folder)
    if results.pairs:
        return results
    if paths.prepare.is_dir():
        whole = collect(paths, (m.folder for arm in results.arms for m in arm.members), results.average)
        if all(np.array_equal(own, whole.gold[split]) for split, own in results.gold.items()):
            return whole
    raise InputError(
        f"{folder} is the first release's, and needs the prepare, embed and match folders of its run."
    )


def _part(results: Results, root: Path, folder: Path) -> Results:
    part = _only(results, lambda _, member: member.folder.resolve().is_relative_to(folder.resolve()))
    if not part.arms:
        raise InputError(f"{folder} holds none of the records that {root} lists.")
    return part


def _of_train_folder(folder: Path, average: str) -> Results:
    paths, folders = project_of(folder), {}
    for file in folder.glob("*/*/run.json"):
        run = Record.load(file.parent, files=False)
        scored = paths.predict(run.model) / run.member.name
        if not ((scored / "run.json").is_file() and Record.load(scored).history == run.history):
            scored = file.parent  # the first release had no predict stage, and scored every split in train
        if not (run.diverged or "test" in Record.probabilities(scored)):
            raise InputError(f"{file.parent} has not been scored on test. Run that project's predict stages.")
        folders[run] = scored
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


def _published(member: Scored, digests: dict[str, str], paths: Paths) -> Scored:
    """The member as a report may show it: with the pairs that it was scored on, and without a local path."""
    run, start = member.run, member.run.settings.start_from
    if run.pairs and run.pairs != digests:
        raise InputError(
            f"{member.folder} was scored on other pairs than {paths.prepare} now holds. Run that project's "
            "pipeline to its end."
        )
    settings = replace(run.settings, start_from=start and public(start))
    return replace(member, run=replace(run, pairs=digests, settings=settings))


def _public(swept: Sequence[Settings]) -> list[Settings]:
    """Each workspace's values as JSON, without what is private. Values that then look alike are numbered."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(own) for key, own in value.items()}
        if isinstance(value, list):
            return [cleaned(own) for own in value]
        return public(value) if isinstance(value, str) else value

    found: list[Settings] = json.loads(json.dumps(swept))
    seen: dict[tuple[str, str], dict[str, int]] = {}
    for values in found:
        for key in (key for key in values if key.startswith(PRIVATE)):
            clean = cleaned(values[key])
            alike = seen.setdefault((key, shown(clean)), {})
            number = alike.setdefault(shown(values[key]), len(alike) + 1)
            values[key] = clean if number == 1 else f"{shown(clean)} #{number}"
    return found


def _only(results: Results, wanted: Callable[[Arm, Scored], bool]) -> Results:
    arms = (replace(arm, members=tuple(m for m in arm.members if wanted(arm, m))) for arm in results.arms)
    return replace(results, arms=tuple(arm for arm in arms if arm.members))


def _marked_joined(results: Results) -> Results:
    arms = (replace(a, members=tuple(replace(m, joined=True) for m in a.members)) for a in results.arms)
    return replace(results, arms=tuple(arms))


def _join(found: Mapping[str, Results]) -> Results:
    _check_same({name: (results.pairs, results.gold) for name, results in found.items()})
    first, *_ = found.values()
    return Results.of(first.labels, first.gold, [arm for results in found.values() for arm in results.arms])


def _tested(paths: Paths, corpus: Corpus) -> Tested:
    gold = {name: corpus.gold[rows] for name, rows in corpus.splits.items() if name != "train"}
    return describe_pairs(paths, corpus), gold


def _check_same(found: Mapping[str, Tested]) -> None:
    (origin, (ours, gold)), *others = found.items()
    for name, (theirs, other_gold) in others:
        start = f"{origin} and {name} are tested on different pairs"
        if lone := sorted(gold.keys() ^ other_gold.keys()):
            raise InputError(
                f"{start}: only one has the evaluation set {lone[0]}. Add it to the other, which "
                "trains nothing."
            )
        for split, labels in gold.items():
            one, other = ours[split], theirs[split]
            if not (one.same_sentences(other) and np.array_equal(labels, other_gold[split])):
                raise InputError(
                    f"{start}: their {split} splits differ in words or labels ({one.count:,} pairs from "
                    f"{one.source}, and {other.count:,} from {other.source})."
                )
