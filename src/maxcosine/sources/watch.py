"""Notices changes to the user's own input files, which dvc.yaml cannot list as dependencies.

Each source has a stamp that says when its local files last changed, and the stages depend on the stamps.
"""

import json
from pathlib import Path

from maxcosine import storage
from maxcosine.config import dialect
from maxcosine.config.params import Params
from maxcosine.paths import model_folder
from maxcosine.sources.downloaded import state
from maxcosine.sources.encoder_files import hub_revision, local_encoder
from maxcosine.sources.files import SOURCES, by_role
from maxcosine.sources.pretrained import FILES

FORMAT = 1
START = "start_from"
SWITCH = Path("watched.yaml")
SWITCH_TEXT = """\
# The check stage writes this file, and dvc.yaml reads it. Commit it with dvc.lock.
# It switches the watch stage on while params.yaml names a local file or folder.
watched: [{}]
# It also pins a model on the hub to one commit. Delete the next line to take the newest.
encoder: {}
"""


def write(params: Params) -> None:
    """Renew the stamps of the sources that have changed."""
    stamps = _stamps(params)
    for source in changed(params):
        storage.save_json(params.paths.stamps / f"{source}.json", {"state": stamps[source]}, FORMAT)


def switch(params: Params, revision: str | None = None) -> None:
    """Have DVC run the watch stage from now on if any source is local, and pin an encoder on the hub."""
    revision = revision or pinned_revision(params) or hub_revision(params)
    pin = {"source": params.sources.encoder, "revision": revision} if revision else None
    with storage.atomic(SWITCH) as partial:
        partial.write_text(
            SWITCH_TEXT.format("local" if any(_local(params).values()) else "", json.dumps(pin))
        )


def pinned_revision(params: Params) -> str | None:
    pin = (dialect.load(SWITCH.read_bytes()) or {}).get("encoder") if SWITCH.exists() else None
    return pin.get("revision") if pin and pin.get("source") == params.sources.encoder else None


def changed(params: Params) -> list[str]:
    """The sources whose local files are not as their stamps say."""
    files = {file.stem: file for file in params.paths.stamps.glob("*.json")}
    stored = {source: storage.load_json(file, FORMAT)["state"] for source, file in files.items()}
    return [source for source, stamp in _stamps(params).items() if stored.get(source) != stamp]


def _local(params: Params) -> dict[str, list[Path]]:
    local = {name: [one.local for one in by_role(params, name).values() if one.local] for name in SOURCES}
    local["encoder"] = [folder / name for name in FILES] if (folder := local_encoder(params)) else []
    local[START] = [model_folder(params.train.start_from)] if params.train.start_from else []
    return local


def _stamps(params: Params) -> dict[str, str]:
    """For each source, a digest of the state of its local files, or its pinned commit. It may be empty."""
    states = {name: list(map(state, paths)) for name, paths in _local(params).items()}
    stamps = {name: storage.hashed(own) if own else "" for name, own in states.items()}
    return stamps | {"encoder": stamps["encoder"] or pinned_revision(params) or ""}
