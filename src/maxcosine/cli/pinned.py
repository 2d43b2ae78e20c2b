"""A project pins its own copy of the library, which may be older than this one or hold more models."""

import os
import sys
from pathlib import Path

COMMANDS = ("preset", "set", "sweep", "export", "report", "compare", "track", "ui")
"""Those that work on a project. The others must never run code that merely lies in the current folder."""


def hand_over() -> None:
    """Inside a project, run this command again from the code that its stages run."""
    source = Path("src").absolute()
    own = source / "maxcosine" / "cli" / "pinned.py"
    if Path("dvc.yaml").is_file() and own.is_file() and not own.samefile(__file__):
        start = f"import sys; sys.path.insert(0, {str(source)!r}); from maxcosine.cli import main; main()"
        os.execv(sys.executable, [sys.executable, "-P", "-c", start, *sys.argv[1:]])
