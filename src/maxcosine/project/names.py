"""Keeps a sweep and any other experiment from taking each other's name, and so each other's folders."""

from collections.abc import Collection

from maxcosine import storage
from maxcosine.config.params import FILE, Params
from maxcosine.errors import InputError
from maxcosine.evaluation.folder import FORMAT, INDEX, holds_records
from maxcosine.paths import Paths
from maxcosine.report.ownership import check_free


def check_experiment_name(paths: Paths) -> None:
    if (paths.data / "arms").is_dir() or _swept_keys(paths):
        raise InputError(
            f"{paths.name} is the name of a sweep. Choose another, or delete {paths.data} and {paths.report}."
        )


def check_sweep_name(paths: Paths, params: Params, keys: Collection[str]) -> None:
    """A sweep of these keys may replace the report of one that swept no others."""
    if paths.name == params.name:
        raise InputError(f"{paths.name} is the experiment in {FILE}. Give the sweep another --name.")
    if any(entry.name != "arms" and not entry.name.startswith(".") for entry in paths.data.glob("*")):
        raise InputError(f"{paths.data} holds something other than a sweep. Choose another --name.")
    stored = _swept_keys(paths)
    if holds_records(paths.records) and not stored:
        raise InputError(f"{paths.report} is not a sweep's report. Choose another --name.")
    if lost := [key for key in stored if key not in keys]:
        raise InputError(
            f"{paths.report} is a sweep of {', '.join(lost)}, which this one would replace. Choose another "
            "--name, or delete that folder."
        )
    check_free(paths.report)


def _swept_keys(paths: Paths) -> list[str]:
    """Those of the sweep that wrote this report. Records that `maxcosine report` brought do not count."""
    try:
        first, *_ = storage.load_sealed(paths.records / INDEX, FORMAT, first_sealed=3, files=False)[0]["arms"]
    except (InputError, FileNotFoundError, KeyError):  # the report stage says what is wrong with them
        return []
    return [] if all(member["joined"] for member in first["members"].values()) else list(first["swept"])
