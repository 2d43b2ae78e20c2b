"""The process that a stage or a job works for: DVC, or Snakemake.

`python -m maxcosine.project.parent_process dvc ...` runs an engine that ends with its own parent.
"""

import os
import runpy
import sys
import threading
import time
from collections.abc import Callable

import psutil

INIT = 1


def follow(before_ending: Callable[[], object] = lambda: None) -> None:
    """End this process when its engine ends, so that an orphan never writes beside the next run."""
    engine = _find()

    def watch() -> None:
        while is_alive(engine):
            time.sleep(0.1)
        before_ending()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _find() -> int:
    """The parent, or its parent if it only relays this command: dash stays in between, where bash leaves."""
    command, pid = " ".join(sys.orig_argv[1:3]), os.getppid()
    try:
        while pid != INIT and command in " ".join((relay := psutil.Process(pid)).cmdline()):
            pid = relay.ppid()
    except psutil.NoSuchProcess:
        os._exit(1)
    if pid == INIT and os.getpgid(INIT) != os.getpgrp():  # the engine has ended, and init has stepped in
        os._exit(1)
    return pid


if __name__ == "__main__":
    follow()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
