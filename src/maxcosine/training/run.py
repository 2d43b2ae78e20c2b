"""A finished member as it is stored: its history, its probabilities and its weights."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams

FORMAT = 2
"""Format 1 lacks the fields of `Run` that have a default, and is still read."""


@dataclass(frozen=True)
class Epoch:
    epoch: int
    """Counted from 1."""
    train_loss: float
    dev_loss: float
    dev_accuracy: float
    """In percent."""
    seconds: float
    """This member's share: processor time of its thread on a CPU, the stack's time per member on a GPU."""


def best_epoch(history: Sequence[Epoch]) -> int:
    """The first epoch with the highest dev accuracy, or 0 before the first."""
    return max(history, key=lambda epoch: epoch.dev_accuracy).epoch if history else 0


def last_epoch(history: Sequence[Epoch], settings: TrainParams) -> int | None:
    """The epoch after which a member with this history stops, or None if it has further to go."""
    for epoch in range(1, len(history) + 1):
        if epoch >= min(settings.epochs, best_epoch(history[:epoch]) + settings.patience):
            return epoch
    return None


@dataclass(frozen=True)
class Run:
    model: str
    member: Member
    settings: TrainParams
    key: str
    """A hash of the data, code and settings that decide this member's numbers."""
    labels: tuple[str, ...]
    parameters: int
    history: tuple[Epoch, ...]
    best_epoch: int
    """The epoch whose weights and predictions are kept; 0 if the member diverged."""
    diverged: int | None
    """The epoch in which the loss stopped being finite. Such a run has no predictions and no weights."""
    pairs_per_second: float
    """Prediction speed of this one member, from tokens and matches to probabilities, timed like `seconds`."""
    hardware: str
    torch_version: str
    data: str = ""
    """The digest of the train and dev examples as the model read them: vectors, matches and labels."""
    code: tuple[str, ...] = ()
    """The digest of the code that trained it, then of each later code that adopted it."""
    start: str = ""
    """The digest of the weights that it was fine-tuned from, if it did not start from its seed."""
    earlier_keys: tuple[str, ...] = ()
    """The keys that it had before `maxcosine adopt`, oldest first."""
    pairs: dict[str, str] = field(default_factory=dict, hash=False)
    """`Corpus.digest` of train and of each split that it predicted. The predict stage fills this in."""

    @property
    def seconds(self) -> float:
        return sum(epoch.seconds for epoch in self.history)

    def save(
        self,
        folder: Path,
        predictions: dict[str, np.ndarray],
        weights: dict[str, np.ndarray] | None = None,
        alignments: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        """Without `weights`, this writes a record. run.json comes last, so a folder that has it is whole."""
        (folder / "run.json").unlink(missing_ok=True)
        storage.save_arrays(folder / "probabilities.safetensors", predictions)
        if weights is not None:
            storage.save_arrays(folder / "weights.safetensors", weights)
        if alignments is not None:
            positions, cosines = alignments
            small = positions.astype(np.min_scalar_type(positions.max())), cosines.astype(np.float16)
            arrays = {"positions": small[0], "cosines": small[1]}
            storage.save_arrays(folder / "alignments.safetensors", arrays)
        storage.save_json(folder / "run.json", asdict(self), FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        content = storage.load_json(folder / "run.json", FORMAT, older=(1,))
        content["member"] = Member(**content["member"])
        content["settings"] = TrainParams(**content["settings"])
        content["history"] = [Epoch(**epoch) for epoch in content["history"]]
        content |= {name: tuple(value) for name, value in content.items() if isinstance(value, list)}
        return cls(**content)

    @staticmethod
    def probabilities(folder: Path) -> dict[str, np.ndarray]:
        """(pairs, labels) float32 by split: dev from train, and every split but train from predict."""
        return storage.load_arrays(folder / "probabilities.safetensors")

    @staticmethod
    def alignments(folder: Path) -> tuple[np.ndarray, np.ndarray] | None:
        """A record's learned matches for the test split, or None if its model learns none.

        These are int32 positions in the pair's other sentence, and float32 cosines good to three digits.
        Both have a value for each token, in the order of `Corpus.tokens`, from test's first token on.
        """
        if not (folder / "alignments.safetensors").is_file():
            return None
        arrays = storage.load_arrays(folder / "alignments.safetensors")
        return arrays["positions"].astype(np.int32), arrays["cosines"].astype(np.float32)

    @staticmethod
    def weights(folder: Path) -> dict[str, np.ndarray]:
        """float32 arrays by parameter name, without the member axis."""
        return storage.load_arrays(folder / "weights.safetensors")
