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
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Refuse pairs that are not in this one, such as en.")
    ] = None,
    strip_markup: Annotated[
        bool, typer.Option("--strip-markup", help="Read text without its Markdown, HTML and citations.")
    ] = False,
    evidence: Annotated[
        tuple[int, int] | None,
        typer.Option(
            metavar="WORDS SENTENCES",
            help="Of a premise with more than WORDS words, read the best matched SENTENCES at most.",
        ),
    ] = None,
) -> None:
    """Export any trained model of this project, with all its seeds."""
    from maxcosine.config.params import Params
    from maxcosine.config.schema import build
    from maxcosine.export.gathering import gather
    from maxcosine.prediction.folder import check_destination
    from maxcosine.prediction.foreign import identifier
    from maxcosine.prediction.reading import Reading, Selection
    from maxcosine.records.results import Results

    if language is not None and language not in (known := sorted(identifier().labels)):
        raise InputError(f"--language must be one of {', '.join(known)}, not {language!r}.")
    numbers = evidence and dict(zip(("words", "sentences"), evidence, strict=True))
    reading = Reading(language, strip_markup, build(Selection, numbers, "--evidence") if numbers else None)
    paths = Params.load().paths
    check_destination(folder)
    if not paths.ensemble.is_dir():
        raise InputError(f"{paths.data} has no trained models yet. Run the pipeline, or `dvc pull`.")
    ensemble = Results.load(paths.ensemble).choose(model, dropout)
    export, card = gather(paths, ensemble, carry_encoder, reading)
    export.save(folder, card)
    accuracy = ensemble.accuracy("dev")
    print(printable(f"{folder} holds {model} at dropout {ensemble.dropout}, with {accuracy:.2f}% on dev."))
