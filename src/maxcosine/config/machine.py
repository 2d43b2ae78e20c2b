"""What this machine offers: its cores, and either the full install or the light one."""

import os

FULL_INSTALL = "That takes the full install: `pip uninstall maxcosine-lite`, then `pip install .` in a clone."


def cores() -> int:
    """The cores that this job may use. Snakemake and Slurm users state them in OMP_NUM_THREADS."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    if stated.isdigit() and int(stated):
        return int(stated)
    from joblib import cpu_count  # slow to import

    return int(cpu_count())  # within this process's affinity, and a container's quota
