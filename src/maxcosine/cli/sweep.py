"""`maxcosine sweep`, which runs and compares every combination of some settings."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from maxcosine.errors import InputError


class Engine(StrEnum):
    dvc = "dvc"
    snakemake = "snakemake"


def command(
    settings: Annotated[
        list[str],
        typer.Argument(
            metavar="KEY=A,B...",
            help="Such as train.hidden=32,64. The first values are the reference. At most 64 combinations.",
        ),
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Write reports/NAME.")],
    engine: Annotated[
        Engine | None, typer.Option(help="By default dvc, or snakemake with --cores or --profile.")
    ] = None,
    cores: Annotated[int | None, typer.Option(min=1, metavar="N", help="Snakemake's, for each arm.")] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="DIR", help="Snakemake's, such as profiles/slurm.")
    ] = None,
    at_once: Annotated[int, typer.Option(min=1, metavar="N", help="Train this many arms side by side.")] = 1,
    title: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="What the report calls an arm. Give it once for each, in order."),
    ] = None,
) -> None:
    """Run the pipeline for every combination of these values, and compare them in one report."""
    from maxcosine.config import machine
    from maxcosine.sweeps.running import sweep

    options = [f"--cores={cores}"] if cores else []
    if profile:
        options.append(f"--profile={os.path.abspath(profile) if os.path.isdir(profile) else profile}")
    if options and engine == Engine.dvc:
        raise InputError("--cores and --profile are Snakemake's. Leave out --engine dvc.")
    if engine == Engine.snakemake and not options:
        options = [f"--cores={machine.cores()}"]
    sweep(name, settings, options, at_once, title or ())
