"""Turns folders of records into one set of results, wherever and whenever their members were trained."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine.config.catalog import MODELS
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.record import Record
from maxcosine.paths import Paths
from maxcosine.records.arms import Arm, labelled, shown
from maxcosine.records.collecting import Tested, collect, tested
from maxcosine.records.inputs import public
from maxcosine.records.provenance import Settings
from maxcosine.records.results import Results
from maxcosine.records.saving import holds_records

PRIVATE = ("sources", "evaluation_sets", "train.start_from")
"""The keys whose values may hold a path or a password."""


def load_records(folders: Sequence[Path], average: str = "probabilities") -> Results:
    """The results of all these folders together. No weights are read.

    A folder is a report, its `runs`, a project's `data/<name>/ensemble`, or one arm's or member's folder
    within those. It may also be a project's `data/<name>/train`, whose members are joined by `average`
    unless another of the folders says how.
    """
    load, found = cache(_load), {}
    for folder in folders:
        if root := next(
            filter(holds_records, [folder / "runs", folder, *folder.resolve().parents[:2]]), None
        ):
            found[folder] = _part(load(root), root, folder)
    average = next((results.average for results in found.values()), average)
    return _join({str(folder): found.get(folder) or _of_train_folder(folder, average) for folder in folders})


def join_sweep(workspaces: Sequence[tuple[Path, Settings]], titles: Sequence[str] = ()) -> Results:
    """A sweep's results, from each workspace's ensemble folder and values. The first is the reference.

    A workspace's title goes to those of its arms that every swept key reached.
    """
    found, swept = {}, _public([values for _, values in workspaces])
    for (folder, _), values in zip(workspaces, swept, strict=True):
        results = Results.load(folder)
        found[labelled(values)] = replace(results, arms=tuple(replace(a, swept=values) for a in results.arms))
    results = _join(found)
    for key in (key for key in workspaces[0][1] if not any(key in arm.swept for arm in results.arms)):
        raise InputError(
            f"These values of {key} all give the same members, so there is nothing to compare. No model in "
            "the grid reads it, or each has its own under `baselines`. What was trained is kept."
        )
    named = dict(zip(map(labelled, swept), titles, strict=False))
    return replace(
        results, arms=tuple(replace(a, title=named.get(labelled(a.swept), "")) for a in results.arms)
    )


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
                "or choose another --name."
            )


def check_same_pairs(experiments: Mapping[str, Paths]) -> None:
    """Refuse experiments, given by what to call them, that were not prepared from the same raw pairs."""
    _check_same({name: tested(paths, Corpus.load(paths.prepare)) for name, paths in experiments.items()})


def find_corpus(
    results: Results, paths: Paths, folders: Sequence[Path] = (), split: str = "test"
) -> Corpus | None:
    """The corpus of this experiment, or else one that lies beside the records. Its `split` must be theirs."""
    places = [paths, *map(project_of, folders)]
    if (place := next((each for each in places if (each.prepare / "corpus.json").is_file()), None)) is None:
        return None
    corpus, theirs = Corpus.load(place.prepare), results.pairs[split]
    pairs, gold = tested(place, corpus)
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
    def inside(arm: Arm) -> Arm:
        members = (m for m in arm.members if m.folder.resolve().is_relative_to(folder.resolve()))
        return replace(arm, members=tuple(members))

    if not (arms := tuple(arm for arm in map(inside, results.arms) if arm.members)):
        raise InputError(f"{folder} holds none of the records that {root} lists.")
    return replace(results, arms=arms)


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


def _join(found: Mapping[str, Results]) -> Results:
    _check_same({name: (results.pairs, results.gold) for name, results in found.items()})
    first, *_ = found.values()
    return Results.of(first.labels, first.gold, [arm for results in found.values() for arm in results.arms])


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
