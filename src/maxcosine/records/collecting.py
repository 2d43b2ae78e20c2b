"""Gathers a project's scored members into results, with what they were made from."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from maxcosine.config.catalog import MODELS, own_models
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.edits import edits
from maxcosine.errors import InputError
from maxcosine.members.key import data_digest
from maxcosine.paths import Paths
from maxcosine.records import migration, provenance
from maxcosine.records.arms import Arm, Scored, grouped
from maxcosine.records.inputs import SplitOrigin, describe_inputs, describe_pairs, public
from maxcosine.records.results import Results
from maxcosine.storage import Arrays
from maxcosine.vectors.space import Space

Tested = tuple[dict[str, SplitOrigin], Arrays]
"""The splits, and their gold labels."""


def collect(paths: Paths, folders: Iterable[Path], average: str, params: Params | None = None) -> Results:
    """The members in these folders of a project. `params` are those of its run, if that is under way."""
    corpus, entries = Corpus.load(paths.prepare), MODELS | own_models(paths.root)
    pairs, gold = tested(paths, corpus)
    digests, arms = {name: own.digest for name, own in pairs.items()}, []
    examples = cache(lambda space: data_digest(corpus, Space.load(paths.match(space))))
    edited = edits() if params else {}  # or else the code may have changed since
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
        entry = entries[run.model]
        inputs = describe_inputs(paths, corpus, entry, run.traits)
        described = entry, pairs["train"], inputs
        read = (
            provenance.resolved(params, *described) if params else migration.stated_params(paths, *described)
        )
        for member in members:
            arm = Arm((_published(member, digests, paths),), average, inputs, pairs, read, edited)
            arms.append(migration.with_short_alignments(arm))
    return Results.of(corpus.labels, gold, arms)


def tested(paths: Paths, corpus: Corpus) -> Tested:
    gold = {name: corpus.gold[rows] for name, rows in corpus.splits.items() if name != "train"}
    return describe_pairs(paths, corpus), gold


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
