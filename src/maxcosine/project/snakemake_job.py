"""One Snakemake job: `dvc repro --single-item --force STAGE`, on a GPU of its own if it needs one.

Snakemake has decided that the stage must run. DVC runs it and records the result, so both engines agree.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from maxcosine.config.params import FILE
from maxcosine.paths import STORE
from maxcosine.project import parent_process
from maxcosine.project.repair import DVC
from maxcosine.project.stage import code_times

VISIBLE = "CUDA_VISIBLE_DEVICES"
FROM_CACHE = "MAXCOSINE_FROM_CACHE"
"""Set by a sweep, whose arms take from DVC's cache the stages that another has run."""
LOCKS = Path(".snakemake/jobs")
GPU_LOCKS = Path(STORE, ".gpus")
"""In the store, because the workspaces of a sweep share that."""
ALLOCATION = ("SLURM_JOB_ID", "SLURM_STEP_ID")


def main(stage: str, gpus: str = "0") -> None:
    children: list[subprocess.Popen[bytes]] = []

    def kill_children() -> None:
        for child in children:
            child.kill()

    parent_process.follow(before_ending=kill_children)
    # A cluster's job can outlive a killed Snakemake. The next job for its stage then waits for it.
    with FileLock(LOCKS / stage), own_gpu(int(gpus) > 0):
        before = FILE.read_bytes(), code_times()
        force = [] if FROM_CACHE in os.environ else ["--force"]
        children.append(subprocess.Popen([*DVC, "repro", "--single-item", *force, stage]))
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the stage too, which answers it
        if status := children[0].wait():
            sys.exit(status)
        # DVC reads params and code once it has its lock back, which can be seconds after the stage ended.
        if (FILE.read_bytes(), code_times()) != before:
            sys.exit(f"error: {FILE} or the code changed while this job ran. Run the same command again.")


def visible_gpus() -> list[str]:
    """This process's GPUs, each as CUDA_VISIBLE_DEVICES would name it. Asking torch would take seconds."""
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].replace(",", " ").split() if name != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    done = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True)
    return done.stdout.decode().split() if done.returncode == 0 else []


@contextmanager
def own_gpu(wanted: bool) -> Iterator[None]:
    """Wait for a GPU that no other job holds, and hide the rest."""
    names = visible_gpus() if wanted else []
    # Slurm can call each allocation's first GPU 0, so a name means one GPU only within an allocation's step.
    place = "-".join([socket.gethostname(), *(os.environ.get(name, "") for name in ALLOCATION)])
    while names:
        for name in names:
            lock = FileLock(GPU_LOCKS / f"{place}-{name.replace('/', '-')}")
            with suppress(Timeout), lock.acquire(blocking=False):
                os.environ[VISIBLE] = name
                yield
                return
        time.sleep(1)
    yield


if __name__ == "__main__":
    main(*sys.argv[1:])
