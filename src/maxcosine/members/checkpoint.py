"""One member's training so far, in one file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from maxcosine import storage
from maxcosine.config.params import TrainParams
from maxcosine.training.stopping import Epoch, best_epoch, last_epoch

FORMAT = 1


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
        with storage.atomic(path) as partial:
            metadata = {"format": str(FORMAT), "key": self.key, "history": history}
            partial.write_bytes(safetensors.numpy.save(flat, metadata))

    @classmethod
    def resume(cls, path: Path, key: str) -> "Checkpoint":
        """The checkpoint at `path` if it is whole and was made under `key`; otherwise a fresh start."""
        checkpoint = cls(key)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                if (metadata.get("format"), metadata.get("key")) == (str(FORMAT), key):
                    checkpoint.history = [Epoch(**epoch) for epoch in json.loads(metadata["history"])]
                    for flat in file.keys():  # noqa: SIM118 (not a dict)
                        part, name = flat.split("/")
                        checkpoint.arrays.setdefault(part, {})[name] = file.get_tensor(flat)
        except (FileNotFoundError, safetensors.SafetensorError):
            return cls(key)
        return checkpoint
