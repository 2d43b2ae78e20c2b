"""Fetch, generate or locate the files of one source, and record their checksums."""

from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.sources import watch
from maxcosine.sources.downloaded import Downloaded
from maxcosine.sources.encoder_files import provide_encoder
from maxcosine.sources.files import provide


def main(params: Params, source: str) -> None:
    folder = params.paths.download(source)
    if source == "encoder":
        provide_encoder(params, folder, watch.pinned_revision(params))
    else:
        Downloaded(provide(params, source, folder)).save(folder)


if __name__ == "__main__":
    run(main)
