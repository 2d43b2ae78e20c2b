"""`maxcosine adopt`: keep trained members through a change of code that leaves their model as it was."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from maxcosine import storage
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.key import Keys, code_digest, data_digest
from maxcosine.members.predictions import score
from maxcosine.members.record import Record
from maxcosine.members.store import Store, keep, whole_runs
from maxcosine.paths import Paths
from maxcosine.project.upgrade import first_release_code
from maxcosine.vectors.space import Space

EXACT = 1e-4
"""The most that any dev probability may differ, for a member that was trained in float32 on a CPU."""
MIXED = 0.01
"""The most that they may differ on average, for a member whose arithmetic cannot be repeated."""


def adopt(params: Params) -> Iterator[str]:
    """Give today's key to each stored member that today's code reproduces. Yields lines for the user."""
    paths = params.paths
    models = [model for model in MODELS if paths.train(model).is_dir() or paths.store(model).is_dir()]
    if not models or not paths.prepare.is_dir():
        raise InputError(f"{paths.data} has no trained members and data. Get them with `dvc pull`.")
    corpus = Corpus.load(paths.prepare)
    for model in models:
        with FileLock(paths.store(model) / "lock"):
            try:
                yield from _adopt_model(model, corpus, paths, params.train.device)
            except InputError as error:  # such as a model whose vectors the project no longer has
                yield f"{model} is not adopted: {error}"


def _adopt_model(model: str, corpus: Corpus, paths: Paths, device: str) -> Iterator[str]:
    space, folder = Space.load(paths.match(MODELS[model].space)), paths.store(model)
    data, code = data_digest(corpus, space), code_digest(model)
    keep(paths.train(model), folder)
    in_use = {run.key for run, _ in whole_runs(paths.train(model))}
    stored = sorted(whole_runs(folder), key=lambda each: _precedence(each[0], each[1], in_use), reverse=True)
    # Members that learnt by different code can all pass the check. Only one of them may take a key.
    owners = {run.key: run.earlier_keys[-1:] for run, _ in stored if run.code[-1:] == (code,)}
    adopted = 0
    for run, origin in stored:
        store = Store(folder, Keys(model, run.settings, data, code, run.start))
        keys = {"key": store.keys.of(run.member), "earlier_keys": (*run.earlier_keys, run.key)}
        renewed = replace(run, data=data, code=(*run.code, code), **keys)  # type: ignore[arg-type]
        taken = owners.get(renewed.key, (run.key,)) != (run.key,)
        if taken or any(whole_runs(folder, store.slot(renewed).name)):
            continue
        if not (run.data == data if run.data else _fits_first_release_key(run, origin, paths)):
            problem = f"the train and dev examples in {paths.data} are not those that it was trained on"
        else:
            problem = _disagreement(run, origin, corpus, space, device)
        if not problem:
            _renew(run, renewed, origin, store)
            owners[renewed.key] = (run.key,)
            adopted += 1
        elif run.key in in_use:  # members from earlier settings are passed over in silence
            yield f"{model}: {run.member.name} is not adopted, because {problem}."
    yield f"{model}: {adopted} adopted."


def _precedence(run: Record, folder: Path, in_use: set[str]) -> tuple[bool, int]:
    return run.key in in_use, (folder / "run.json").stat().st_mtime_ns


def _disagreement(run: Record, folder: Path, corpus: Corpus, space: Space, device: str) -> str:
    """How today's code disagrees with the member's stored dev probabilities. Empty if it does not."""
    if run.diverged:  # an upgrade from the first release, whose runs name no data, trains nothing
        return "it diverged, which leaves nothing to check" if run.data else ""
    exact = run.hardware.endswith("CPU") and run.settings.precision == "float32"
    try:
        found = score([folder], corpus, space, ["dev"], "cpu" if exact else device)[folder]["dev"]
    except InputError:
        return "its weights do not fit today's model"
    gaps = np.abs(found - Record.probabilities(folder)["dev"])
    if gaps.max() <= EXACT if exact else gaps.mean() <= MIXED:
        return ""
    return f"today's code changes its dev probabilities by up to {gaps.max():.2g}"


def _renew(run: Record, renewed: Record, origin: Path, store: Store) -> None:
    checkpoint = Checkpoint.resume(store.checkpoint_file(run.member, run.key), run.key)
    if checkpoint.history and not store.checkpoint_file(run.member).exists():
        replace(checkpoint, key=renewed.key).save(store.checkpoint_file(run.member))
    dev = {split: found for split, found in Record.probabilities(origin).items() if split == "dev"}
    renewed.save(store.slot(renewed), dev, Record.weights(origin))


def _fits_first_release_key(run: Record, folder: Path, paths: Paths) -> bool:
    """A run of format 1 names its data only inside its key, so that key is made again from today's files."""
    files = [
        *sorted(paths.prepare.glob("corpus.*")),
        *sorted(paths.match(MODELS[run.model].space).glob("space.*")),
    ]
    stored = json.loads((folder / "run.json").read_bytes())
    code, location, options = first_release_code().get(run.model, ("", "", {}))
    parts: list[object] = [
        [storage.digest(files), code, run.model, location, options, stored["settings"]],
        stored["member"],
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest() == run.key
