"""Gives the records of formats 1 to 3, and members that come with no index, what format 4 stores.

Format 3 has no `params` or `maker`, and keeps every member's alignments, of both sentences. Format 2 also
has no seal, and one arm for each model. Format 1 also does not describe its pairs or its vectors.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine import storage
from maxcosine.config.catalog import Entry
from maxcosine.config.params import CorpusParams, EmbedParams, MatchParams, Params
from maxcosine.corpus.summary import Summary
from maxcosine.members.record import Record
from maxcosine.members.store import holds
from maxcosine.paths import Paths
from maxcosine.records.arms import Arm, grouped
from maxcosine.records.inputs import Inputs, SplitOrigin
from maxcosine.records.provenance import Settings, resolved
from maxcosine.vectors.embedding import Coverage
from maxcosine.vectors.fusion import Recipe
from maxcosine.vectors.space import Space


def index(old: dict[str, Any], version: int, folder: Path) -> dict[str, Any]:
    """The results.json of an earlier format, as today's."""
    if version < 3:
        old = _as_format_3(old, folder)
    for arm in old["arms"]:
        arm |= {"params": _params(arm["inputs"].pop("settings"), arm["inputs"]["libraries"]), "edits": {}}
    return old


def maker(old: dict[str, Any], version: int, folder: Path, paths: Paths) -> str:
    """Which command wrote this experiment's report. Where it does not say, its members' whereabouts do."""
    arms = old["arms"] if version == 3 else _as_format_3(old, folder)["arms"]
    for name, member in (each for arm in arms for each in arm["members"].items()):
        if member["joined"] is None:
            member["joined"] = not holds(paths, Record.load(folder / name, files=False))
        if member["joined"]:
            return "report"
    return "sweep" if any(arm["swept"] for arm in arms) else "pipeline"


def stated_params(paths: Paths, entry: Entry, train: SplitOrigin, inputs: Inputs) -> Settings:
    """For members with no index, what the stages before them say. params.yaml may have moved on."""
    recipe, space = Recipe.load(paths.match(entry.space)), Space.load(paths.match(entry.space))
    if space.context:
        encoder = space.context.encoded.encoder
        embed: Settings = {"layer": encoder.layers, "eight_bits": encoder.eight_bits}
    else:
        coverage = Coverage.load(paths.embed(recipe.libraries[0]))
        embed = {"window": coverage.window, "scope": coverage.scope, "unknown": coverage.unknown}
    match: Settings = {key: value for key, value in vars(recipe).items() if key != "libraries"}
    match["single"] = recipe.libraries[0]
    corpus = CorpusParams(lowercase=Summary.load(paths.prepare).lowercase)
    params = Params(paths.name, corpus=corpus, embed=EmbedParams(**embed), match=MatchParams(**match))
    found = resolved(params, entry, train, inputs)
    found.pop("corpus.seed", None)  # no stage says it
    return found


def with_short_alignments(arm: Arm) -> Arm:
    """Of alignments that cover both sentences of each test pair, only the hypothesis's part."""
    members = []
    for member in arm.members:
        if "positions" in (old := member.alignments) and arm.pairs:
            lengths = arm.pairs["test"].arrays["lengths"].ravel()
            kept = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
            member = replace(
                member, alignments={"matches": old["positions"][kept], "cosines": old["cosines"][kept]}
            )
        members.append(member)
    return replace(arm, members=tuple(members))


def _params(settings: Settings, libraries: Collection[str]) -> Settings:
    """Earlier formats left out what had its default value, and kept some of what was not read."""
    found: Settings = {"match.single": next(iter(libraries))} if len(libraries) == 1 else {}
    found |= settings
    if found.get("match.fusion") == "cca":
        found.setdefault("match.cca_directions", None)
    if "embed.window" in found and found.setdefault("embed.unknown", "window") != "window":
        del found["embed.window"], found["embed.scope"]
    return found


def _as_format_3(old: dict[str, Any], folder: Path) -> dict[str, Any]:
    inputs = old.get("inputs") or {
        model: {"settings": settings, "libraries": {}}
        for model, settings in storage.load_json(folder / "origins.json", 1)["inputs"].items()
    }
    arms = [
        {"swept": {}, "average": old["average"], "members": {name: {"joined": None} for name in names}}
        | {"pairs": 0, "inputs": inputs[model] | {"arrays": f"inputs-{model}-arrays"}}
        for names in grouped(old["members"], lambda name: name.partition("/")[0])
        for model in [names[0].partition("/")[0]]
    ]
    pairs = {name: own | {"arrays": f"pairs-{name}-arrays"} for name, own in old.get("pairs", {}).items()}
    return old | {"arms": arms, "pairs": [pairs]}
