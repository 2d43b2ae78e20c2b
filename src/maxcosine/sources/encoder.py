"""`sources.encoder`: the demo's, a local folder, or a model on the hub at the commit that dvc.lock pins."""

import shutil
from pathlib import Path

import yaml

from maxcosine import storage
from maxcosine.config.params import Params
from maxcosine.sources import pretrained
from maxcosine.sources.demo.vectors import train
from maxcosine.sources.files import refuse_overlap
from maxcosine.sources.pretrained import FILES, ORIGIN, Pretrained

KEY = "sources.encoder"
LOCK, DVC_BUSY = Path("dvc.lock"), Path(".dvc/tmp/lock")


def local_encoder(params: Params) -> Path | None:
    source = params.sources.encoder
    return pretrained.local_folder(source) if source and source != "demo" else None


def check_encoder(params: Params) -> None:
    if folder := local_encoder(params):
        pretrained.check(str(params.sources.encoder), KEY)
        refuse_overlap(KEY, folder, params)


def provide_encoder(params: Params, folder: Path) -> None:
    """Copy the model to `folder`, so that later stages need no network and see no later change."""
    check_encoder(params)
    source, origin = params.sources.encoder or "", Pretrained("", None, {})
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if source == "demo":
        from maxcosine.sources.demo.encoder import write_encoder  # needs tokenizers

        origin = write_encoder(folder, train(width=32, seed=1))
    elif source:
        found, origin = pretrained.find(source, KEY, _locked_revision(source, folder))
        for file in FILES:
            shutil.copyfile(found / file, folder / file)
        storage.check_files(folder, origin.sha256)
    origin.save(folder, source)


def _locked_revision(source: str, folder: Path) -> str | None:
    """The commit that dvc.lock records for this source, if it has been used under this name."""
    if not LOCK.exists():
        return None
    from dvc.lock import Lock

    DVC_BUSY.parent.mkdir(parents=True, exist_ok=True)
    with Lock(DVC_BUSY, wait=True):  # another job may be rewriting the file
        stages = (yaml.safe_load(LOCK.read_bytes()) or {}).get("stages", {})
    locked = stages.get("encode", {}).get("params", {}).get((folder / ORIGIN).as_posix(), {})
    return locked.get("revision") if locked.get("source") == source else None
