"""The table of commands, and how each one ends."""

import os
import sys
from typing import Annotated

import typer

from maxcosine import __version__
from maxcosine.cli import (
    bench,
    check,
    evaluate,
    export,
    fine_tune,
    pinned,
    predict,
    project,
    report,
    sweep,
    teach,
    track,
    ui,
)
from maxcosine.cli.terminal import printable
from maxcosine.config.machine import FULL_INSTALL
from maxcosine.errors import InputError


def _group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


app = _group("MaxCosine-LSTM for textual entailment: set up experiments and use the models they train.")
checks = _group("Read a file as the pipeline would, before a long run.")

app.command("init")(project.init)
app.command("preset")(project.preset)
app.command("set")(project.set_params)
app.command("sweep")(sweep.command)
app.command("repair")(project.repair)
app.command("predict")(predict.command)
app.command("evaluate")(evaluate.command)
app.command("finetune")(fine_tune.command)
app.command("teach")(teach.command)
app.command("export")(export.command)
app.command("report")(report.report)
app.command("compare")(report.compare)
app.command("track")(track.command)
app.command("ui")(ui.command)
app.command("bench")(bench.command)
checks.command("pairs")(check.pairs)
checks.command("vectors")(check.vectors)
app.add_typer(checks, name="check")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"maxcosine {__version__}")
        raise typer.Exit


# Flushing before typer returns lets it see a closed pipe, which it then ends quietly.
@app.callback(result_callback=lambda *_, **__: sys.stdout.flush())
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # MLflow reads this as it is imported
    os.environ["MPLBACKEND"] = "agg"  # a notebook passes on its own, which this environment may lack
    try:
        if sys.argv[1:] and sys.argv[1] in pinned.COMMANDS:
            pinned.hand_over()
        app(prog_name="maxcosine")
    except InputError as error:
        sys.exit(_message(str(error)))
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package == "maxcosine":
            raise
        sys.exit(_message(f"This needs {package}, which is not installed. {FULL_INSTALL}"))
    except OSError as error:
        sys.exit(_message(f"{error.filename}: {error.strerror}" if error.filename else str(error)))


def _message(text: str) -> str:
    return "error: " + printable(" ".join(line.strip() for line in text.splitlines()))
