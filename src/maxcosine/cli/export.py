"""`maxcosine export`."""

from pathlib import Path
from typing import Annotated

import typer

from maxcosine.cli.terminal import printable
from maxcosine.errors import InputError


def command(
    model: Annotated[str, typer.Argument(metavar="NAME", help="A model of the grid, such as biWay.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="New, empty, or an earlier export.")],
    dropout: Annotated[float | None, typer.Option(help="By default, the one that is best on dev.")] = None,
    carry_encoder: Annotated[
        bool,
        typer.Option(
            "--carry-encoder/--name-encoder",
            help="Copy an encoder's weights in, or only name them, to be fetched at first use.",
        ),
    ] = True,
) -> None:
    """Export any trained model of this project, with all its seeds."""
    from maxcosine.config.params import Params
    from maxcosine.export.gathering import gather
    from maxcosine.prediction.folder import check_destination
    from maxcosine.records.results import Results

    paths = Params.load().paths
    check_destination(folder)
    if not paths.ensemble.is_dir():
        raise InputError(f"{paths.data} has no trained models yet. Run the pipeline, or `dvc pull`.")
    ensemble = Results.load(paths.ensemble).choose(model, dropout)
    export, card = gather(paths, ensemble, carry_encoder)
    export.save(folder, card)
    accuracy = ensemble.accuracy("dev")
    print(printable(f"{folder} holds {model} at dropout {ensemble.dropout}, with {accuracy:.2f}% on dev."))
