"""The files that a command writes. Each appears whole or not at all, and is never one of the inputs."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from maxcosine.errors import InputError


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


def format_of(output: Path | None, chosen: Format | None = None) -> Format:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".tsv", ".parquet", ".xlsx", ".gz", ".bz2", ".xz", ".zip"):
        raise InputError(f"This command does not write {suffix} files. End {output} in .jsonl or .csv.")
    return chosen or (Format.CSV if suffix == ".csv" else Format.JSONL)


def check_output(output: Path | None, file: Path | None, model: Path) -> None:
    """Refuse to write over `file`, a file in it, or a file of the `model`, by whatever name."""
    from maxcosine.sources.archives import STANDARD_INPUT, locate

    if output is None or not output.exists():
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    inputs = [path for path in model.glob("*") if path.suffix in (".json", ".safetensors", ".onnx", ".md")]
    if file:
        source = Path("/dev/stdin") if file == STANDARD_INPUT else locate(file)[0]
        inputs += [source, *source.rglob("*")]
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command. Write to another file.")


@contextmanager
def opened(output: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears whole or not at all."""
    from maxcosine.storage import atomic

    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    device = output.exists() and not output.is_file()  # a pipe or /dev/null is written to, never replaced
    with (
        nullcontext(output) if device else atomic(output.resolve()) as path,
        path.open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream
