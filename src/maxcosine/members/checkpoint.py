"""One member's training so far, in one file."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from maxcosine import storage
from maxcosine.config.params import TrainParams
from maxcosine.training.stopping import Epoch, best_epoch, last_epoch

FORMAT = 2


@dataclass
class Checkpoint:
    """Random numbers follow from the seed and the step, so the history's length is all their state."""

    key: str
    history: list[Epoch] = field(default_factory=list)
    arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """The stack's state for this member after the last epoch, and under "best" the weights to keep."""
    diverged: int | None = None

    @property
    def best_epoch(self) -> int:
        return best_epoch(self.history)

    def stopped(self, settings: TrainParams) -> bool:
        return bool(self.diverged or last_epoch(self.history, settings))

    def save(self, path: Path) -> None:
        flat = {f"{part}/{name}": a for part, arrays in self.arrays.items() for name, a in arrays.items()}
        history = json.dumps([asdict(epoch) for epoch in self.history])
        metadata = {"format": str(FORMAT), "key": self.key, "history": history, "seal": _seal(history, flat)}
        with storage.atomic(path) as partial:
            partial.write_bytes(safetensors.numpy.save(flat, metadata))

    @classmethod
    def resume(cls, path: Path, key: str) -> "Checkpoint":
        """The checkpoint at `path` if it is whole and was made under `key`; otherwise a fresh start."""
        try:
            with safetensors.safe_open(path, "numpy") as file:
                stated = file.metadata() or {}
            flat = safetensors.numpy.load_file(path)
        except (FileNotFoundError, safetensors.SafetensorError):
            return cls(key)
        if stated.get("key") != key or stated.get("seal") != _seal(stated.get("history", ""), flat):
            return cls(key)
        checkpoint = cls(key, [Epoch(**epoch) for epoch in json.loads(stated["history"])])
        for path_in_file, array in flat.items():
            part, name = path_in_file.split("/")
            checkpoint.arrays.setdefault(part, {})[name] = array
        return checkpoint


def _seal(history: str, arrays: storage.Arrays) -> str:
    digests = {name: hashlib.sha256(np.ascontiguousarray(a).data).hexdigest() for name, a in arrays.items()}
    return storage.hashed([history, digests])
