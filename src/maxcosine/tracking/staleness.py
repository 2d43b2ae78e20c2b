"""Whether the report and the model on disk were made from these results, and not from earlier ones."""

import json
from pathlib import Path

from maxcosine.evaluation.results import Ensemble, Results


def is_report_of(results: Results, folder: Path) -> bool:
    """report.html states the fingerprint of its results, and is written after the other files."""
    return results.fingerprint.encode() in (folder / "report.html").read_bytes()


def is_export_of(best: Ensemble, folder: Path) -> bool:
    """The same members, joined the same way, with the same accuracies. Half an export is none."""
    try:
        manifest = json.loads((folder / "model.json").read_bytes())
    except (OSError, ValueError):
        return False
    keys = [run.key for run in best.runs]
    return (
        manifest.get("keys", keys) == keys
        and manifest.get("average") == best.average
        and manifest.get("accuracy") == {split: best.accuracy(split) for split in best.gold}
    )
