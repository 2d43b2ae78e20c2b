"""A finished member as it is stored: its settings and history, with its probabilities and weights."""

from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

from maxcosine import storage
from maxcosine.config.catalog import Traits, unstated_traits
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.members.numerics import known_digests
from maxcosine.storage import Arrays
from maxcosine.training.stopping import Epoch

FORMAT = 4
"""Format 3 also has a `trace`, and 2 no seal or `traits`. Format 1 has none of the fields with a default."""


@dataclass(frozen=True)
class Record:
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
    """The epoch in which the loss stopped being finite. Such a member has no predictions and no weights."""
    pairs_per_second: float
    """Prediction speed of this one member, from tokens and matches to probabilities, timed like `seconds`."""
    hardware: str
    torch_version: str
    data: str = ""
    """The digest of the train and dev examples as the model read them: vectors, matches and labels."""
    code: tuple[str, ...] = ()
    """The code in each key that it has had, oldest first: a digest, or a version of the numerics."""
    start: str = ""
    """The digest of the weights that it was fine-tuned from, if it did not start from its seed."""
    earlier_keys: tuple[str, ...] = ()
    """The keys that it had in earlier releases, oldest first."""
    pairs: dict[str, str] = field(default_factory=dict, hash=False)
    """`Corpus.digest` of train and of each split that it predicted. The predict stage fills this in."""
    traits: Traits = field(default_factory=Traits)

    @property
    def numerics(self) -> str:
        """Equal for members of a model whose code trains alike. Format 1 names no code, and counts as 1."""
        code = self.code[-1] if self.code else "1"
        return known_digests(self.model).get(code, code)

    @property
    def seconds(self) -> float:
        return sum(epoch.seconds for epoch in self.history)

    @property
    def training(self) -> str:
        """Tells this training from a repeat under the same key, as its timings differ."""
        return storage.hashed([[astuple(epoch) for epoch in self.history], self.diverged])[:8]

    def save(
        self,
        folder: Path,
        predictions: Arrays,
        weights: Arrays | None = None,
        alignments: Arrays | None = None,
    ) -> None:
        """run.json comes last, and seals the arrays beside it."""
        for file in (folder / "run.json", *folder.glob("*.safetensors")):
            file.unlink(missing_ok=True)
        storage.save_parts(folder, "probabilities", predictions)
        storage.save_parts(folder, "alignments", alignments or {})
        if weights is not None:
            storage.save_arrays(folder / "weights.safetensors", weights)
        storage.save_sealed(folder / "run.json", asdict(self), FORMAT, folder.glob("*.safetensors"))

    @classmethod
    def load(cls, folder: Path, files: bool = True) -> "Record":
        """Raises `Damaged` if run.json or, with `files`, an array beside it is not as it was written."""
        content, version, _ = storage.load_sealed(folder / "run.json", FORMAT, first_sealed=3, files=files)
        try:
            content["member"] = Member(**content["member"])
            content["settings"] = TrainParams(**content["settings"])
            content["history"] = [Epoch(**epoch) for epoch in content["history"]]
            content["traits"] = (
                Traits(**content["traits"]) if version > 2 else unstated_traits(content["model"])
            )
            content.pop("trace", None)
            return cls(**_tuples(content))
        except (KeyError, TypeError) as error:
            raise storage.Damaged(f"{folder / 'run.json'} is not a member's record ({error!r}).") from None

    @staticmethod
    def probabilities(folder: Path) -> Arrays:
        """(pairs, labels) float32 by split: dev from train, and every split but train from predict."""
        return storage.load_parts(folder, "probabilities")

    @staticmethod
    def alignments(folder: Path) -> Arrays:
        """Learned `matches` and `cosines` for the tokens of test's hypotheses, if this member has them."""
        return storage.load_parts(folder, "alignments")

    @staticmethod
    def weights(folder: Path) -> Arrays:
        """float32 arrays by parameter name, without the member axis."""
        return storage.load_arrays(folder / "weights.safetensors")


def _tuples(content: dict) -> dict:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in content.items()}
