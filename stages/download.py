"""Put the files of one source where the later stages look for them."""

import shutil

from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.sources.downloaded import Downloaded
from maxcosine.sources.files import by_role


def main(params: Params, source: str) -> None:
    folder = params.paths.download(source)
    sources = by_role(params, source)
    for one in sources.values():
        one.check(params)
    shutil.rmtree(folder, ignore_errors=True)  # removes links, never what they lead to
    files = {role: one.provide(folder / "files" / role) for role, one in sources.items()}
    Downloaded(files).save(folder)


if __name__ == "__main__":
    run(main)
