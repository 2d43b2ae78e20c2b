"""The commands that make and maintain a project: `init`, `preset`, `set` and `repair`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from maxcosine.errors import InputError


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it does not exist.")],
    update: Annotated[
        bool,
        typer.Option(
            "--update", help="Renew a project's pipeline and library, and keep its params and edits."
        ),
    ] = False,
) -> None:
    """Make a project, with git and DVC set up, that runs under DVC and Snakemake."""
    from maxcosine.project import scaffold, upgrade

    if not update:
        scaffold.create(folder)
    else:
        try:
            changed, aside = upgrade.update(folder)
        except upgrade.Conflicts as conflicts:
            typer.echo(conflicts.shown, err=True)
            raise
        edits = (
            f"The old code, with any edits of yours, is in {aside}" if aside else "Your own edits are kept"
        )
        typer.echo(f"{len(changed)} files were added, renewed or removed. {edits}.")
    typer.echo(f"The project is ready. Run it with:\n  cd {shlex.quote(str(folder))} && dvc repro")


def preset(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as demo, laptop or paper.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one param, as in grid.seeds=[1,2]."),
    ] = None,
) -> None:
    """Rewrite params.yaml with a preset, keeping its comments, and a copy of what it held."""
    from maxcosine.config.params import FILE, Params
    from maxcosine.config.preset import values, write

    if not (FILE.exists() or Path("dvc.yaml").exists()):
        raise InputError(f"There is no {FILE} here. `maxcosine init DIR` makes a project.")
    paths = Params.parse(values(name, settings or ())).paths
    if backup := write(name, settings or ()):
        typer.echo(f"Your earlier {FILE} is kept as {backup}.")
    typer.echo(f"{FILE} now holds {name}. `dvc repro` or `snakemake --cores N` builds {paths.report}.")


def set_params(
    settings: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE...", help="Such as train.epochs=3 or grid.seeds=[1,2].")
    ],
) -> None:
    """Change some values in params.yaml, and keep every other line and comment."""
    from maxcosine.config import editing
    from maxcosine.config.params import FILE, Params

    text, content = editing.read(FILE)
    content = editing.with_settings(content, settings)
    paths = Params.parse(content).paths
    editing.save(FILE, editing.rewritten(text, content))
    typer.echo(f"{FILE} is changed. `dvc repro` or `snakemake --cores N` builds {paths.report}.")


def repair() -> None:
    """Mend DVC's own files if a kill has cut them short."""
    from maxcosine.config.params import Params
    from maxcosine.project.repair import repaired_status

    Params.load()
    repaired_status()
