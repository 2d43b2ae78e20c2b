"""`sources.encoder`: the demo's, a local folder, or a model on the hub."""

import shutil
from pathlib import Path

from maxcosine import storage
from maxcosine.config.params import Params
from maxcosine.sources import pretrained
from maxcosine.sources.demo.vectors import train
from maxcosine.sources.files import refuse_overlap
from maxcosine.sources.pretrained import CONFIG, FILES, Pretrained

KEY = "sources.encoder"


def local_encoder(params: Params) -> Path | None:
    source = params.sources.encoder
    return pretrained.local_folder(source) if source and source != "demo" else None


def hub_revision(params: Params) -> str | None:
    """The commit that the source names on the hub today, or None if it is not on the hub."""
    source = params.sources.encoder
    if not source or source == "demo" or local_encoder(params):
        return None
    name, _, stated = source.partition("@")
    return pretrained.download(name, stated or None, KEY, [CONFIG]).name


def check_encoder(params: Params) -> None:
    if folder := local_encoder(params):
        pretrained.check(str(params.sources.encoder), KEY)
        refuse_overlap(KEY, folder, params)


def provide_encoder(params: Params, folder: Path, revision: str | None) -> None:
    """Copy the model to `folder`, so that later stages need no network and see no later change."""
    check_encoder(params)
    source, origin = params.sources.encoder, Pretrained("", None, {})
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if source == "demo":
        from maxcosine.sources.demo.tiny_bert import write_encoder  # needs tokenizers

        origin = write_encoder(folder, train(width=32, seed=1))
    elif source:
        found, origin = pretrained.find(source, KEY, revision)
        for file in FILES:
            shutil.copyfile(found / file, folder / file)
        storage.check_files(folder, origin.sha256)
    origin.save(folder)
