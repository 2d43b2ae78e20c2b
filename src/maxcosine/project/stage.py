"""Runs a stage script: loads the params, turns errors and signals into messages, and notices edits."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from maxcosine.config.params import FILE, Params
from maxcosine.errors import InputError

SECONDS_TO_STOP = 3
"""How long a stage may take to unwind after a signal. What it stores is safe at any moment."""

_code_at_start: dict[str, int] = {}


def start() -> None:
    """Take charge of a stage's process. Called before the stage's own imports, which can take seconds."""
    _code_at_start.update(code_times())
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    os.environ["MPLBACKEND"] = "agg"  # a notebook passes on its own, which this environment may lack
    if "DVC_STAGE" in os.environ:
        from maxcosine.project import parent_process  # needs psutil, which a bare GPU node may lack

        parent_process.follow()


def code_times() -> dict[str, int]:
    """When each Python file of the project was last modified."""
    folders = Path(__file__).parents[1], Path("stages").absolute(), Path("models").absolute()
    return {str(file): _modified(file) for folder in folders for file in folder.rglob("*.py")}


def run(stage: Callable[..., None]) -> None:
    """Call `stage(params, **options)`, where the command line gives options as `--name value`."""
    options = {flag.removeprefix("--"): v for flag, v in zip(sys.argv[1::2], sys.argv[2::2], strict=True)}
    try:
        params = _params()
        stage(params, **options)
        refuse_edits(params)
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Finished work is kept: put that right and run the same command again.")
    if _code_at_start:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)  # Python's own shutdown would leave time for an edit between the check and DVC's record


@contextmanager
def committed_copy(output: Path) -> Iterator[Path]:
    """A stage's output as git's last commit records it, from DVC's cache or remote. It may not exist."""
    with tempfile.TemporaryDirectory(dir=output.parents[1]) as scratch:
        if "DVC_STAGE" in os.environ and shutil.which("git"):
            lock = subprocess.run(["git", "show", "HEAD:./dvc.lock"], capture_output=True).stdout
            if output.as_posix().encode() in lock:
                command = ["dvc", "get", ".", str(output), "--rev", "HEAD", "--out", f"{scratch}/copy"]
                subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        yield Path(scratch, "copy")


def refuse_edits(params: Params) -> None:
    """DVC records params and code as they are when a stage ends, so they must be those it began with."""
    ours = [
        module for n, module in list(sys.modules.items()) if n.startswith(("maxcosine", "models", "__main__"))
    ]
    imported = {getattr(module, "__file__", None) for module in ours}
    edited = [file for file, was in _code_at_start.items() if file in imported and _modified(file) != was]
    if _params() != params:
        edited.append(str(FILE))
    if edited:
        names = " and ".join(map(os.path.relpath, edited))
        raise InputError(f"{names} changed while this stage ran. Run the same command again.")


def _params() -> Params:
    """`dvc exp run --temp` and `--queue` work in a copy of what git tracks, and name the real project."""
    project = Path(os.environ.get("DVC_ROOT", ".") if "DVC_EXP_NAME" in os.environ else ".")
    if project.samefile("."):
        return Params.load()
    from maxcosine.project import borrowing  # slow to import

    borrowing.share_store(project, Path())
    os.environ.update(borrowing.environment(project))
    return borrowing.with_sources_of(project, Path(), Params.load())


def _modified(file: str | Path) -> int:
    return os.stat(file, follow_symlinks=False).st_mtime_ns


def _stop(number: int, _frame: object) -> NoReturn:
    os.write(2, f"\nStopped by {signal.Signals(number).name}. The same command continues.\n".encode())
    deadline = threading.Timer(SECONDS_TO_STOP, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    sys.exit(128 + number)
