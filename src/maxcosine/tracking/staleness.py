"""Whether the report and the model on disk were made from these results, and not from earlier ones."""

import json
from pathlib import Path

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.evaluation.origins import Origins, weights_digest
from maxcosine.evaluation.results import Ensemble, Results


def is_report_of(results: Results, folder: Path) -> bool:
    """report.html states the fingerprint of its results, and is written after the other files."""
    return results.fingerprint.encode() in (folder / "report.html").read_bytes()


def is_export_of(best: Ensemble, origins: Origins, folder: Path) -> bool:
    """The same weights, joined the same way, with the same accuracies. Half an export is none."""
    try:
        manifest = json.loads((folder / "model.json").read_bytes())
        stacked = storage.load_arrays(folder / "weights.safetensors")
    except (OSError, ValueError, InputError):
        return False
    members = (dict(zip(stacked, own, strict=True)) for own in zip(*stacked.values(), strict=True))
    return (
        tuple(map(weights_digest, members)) == origins.best_weights
        and manifest.get("average") == best.average
        and manifest.get("accuracy") == {split: best.accuracy(split) for split in best.gold}
    )
