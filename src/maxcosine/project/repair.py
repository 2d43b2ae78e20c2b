"""Mends the two files that DVC rewrites in place, and that a kill can therefore cut short."""

import json
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from maxcosine.errors import InputError
from maxcosine.paths import STORE
from maxcosine.project.parent_process import is_alive
from maxcosine.storage import atomic

DVC = ("dvc", "--wait-for-lock")
LOCK_FILE = Path("dvc.lock")
BUSY_PATHS = Path(".dvc/tmp/rwlock")


def repaired_status() -> dict[str, Any]:
    """What `dvc status --json` says, once DVC can read its files again.

    Damage that is not a cut, such as a merge conflict, is left as it is and reported in DVC's words.
    """
    _free_paths()
    _drop_scratch_files()
    answer = first = _status()
    if first.returncode and LOCK_FILE.name in first.stderr and LOCK_FILE.exists():
        damaged = LOCK_FILE.read_bytes()
        _write(without_last_entry(damaged))
        if (answer := _status()).returncode:
            _write(damaged)
    if answer.returncode:
        raise InputError(f"dvc status failed: {first.stderr.strip()}")
    return json.loads(answer.stdout)


def without_last_entry(text: bytes) -> bytes:
    """A lock file up to its last stage, whose name is the last whole line with an indent of two."""
    lines = text.split(b"\n")[:-1]
    names = [number for number, line in enumerate(lines) if len(line) - len(line.lstrip()) == 2]
    return b"\n".join([*lines[: names[-1]], b""]) if len(names) > 1 else b"schema: '2.0'\nstages: {}\n"


def _free_paths() -> None:
    """Delete DVC's table of busy paths if it is cut short, or if every process in it has ended."""
    if not BUSY_PATHS.exists():
        return
    from dvc.config import Config  # slow to import, and a job needs only the constants above
    from dvc.lock import LockError, make_lock

    hardlink = Config.from_cwd()["core"].get("hardlink_lock", False)
    guard = make_lock(f"{BUSY_PATHS}.lock", BUSY_PATHS.parent, hardlink_lock=hardlink)
    with suppress(LockError), guard:  # `dvc status` then says that the lock is taken
        try:
            table = json.loads(BUSY_PATHS.read_bytes())
        except ValueError:
            table = {}
        readers = [reader for readers in table.get("read", {}).values() for reader in readers]
        if not any(is_alive(holder["pid"]) for holder in [*readers, *table.get("write", {}).values()]):
            BUSY_PATHS.unlink(missing_ok=True)


def _drop_scratch_files() -> None:
    """Those that killed jobs left in the store. A living job's is never an hour old."""
    for file in Path(STORE).rglob(".*.partial"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > 3600:
                file.unlink()


def _status() -> subprocess.CompletedProcess[str]:
    return subprocess.run([*DVC, "status", "--json"], capture_output=True, text=True)


def _write(text: bytes) -> None:
    with atomic(LOCK_FILE) as partial:
        partial.write_bytes(text)
