"""`maxcosine preset`: switch the project to a ready-made experiment."""

from pathlib import Path
from typing import Annotated

import typer

from maxcosine.errors import InputError


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as demo, laptop or paper.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one param, as in grid.seeds=[1,2]."),
    ] = None,
) -> None:
    """Rewrite params.yaml with a preset, keeping its comments."""
    from maxcosine.config import preset
    from maxcosine.config.params import FILE, Params

    if not (FILE.exists() or Path("dvc.yaml").exists()):
        raise InputError(f"There is no {FILE} here. `maxcosine init DIR` makes a project.")
    preset.write(name, settings or ())
    typer.echo(
        f"{FILE} now holds {name}. `dvc repro` or `snakemake --cores N` builds {Params.load().paths.report}."
    )
