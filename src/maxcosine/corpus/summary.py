"""What `prepare` found in its sources, for the report, the model card and the later stages."""

from dataclasses import asdict, dataclass
from pathlib import Path

from maxcosine import storage
from maxcosine.config.params import Columns

FORMAT = 1


@dataclass
class Skipped:
    """The rows left out for one reason."""

    count: int
    lines: list[int]
    """The first few, in `file`."""
    file: str

    def describe(self, reason: str, name_file: bool = False) -> str:
        lines = ", ".join(map(str, self.lines)) + (", ..." if self.count > len(self.lines) else "")
        where = f"{'line' if self.count == 1 else 'lines'} {lines}"
        return f"{self.count:,} skipped, {reason} ({f'{self.file}, ' if name_file else ''}{where})"


@dataclass(frozen=True)
class Taught:
    """The train pairs that have a model's probabilities in place of a gold label."""

    pairs: int
    teachers: list[str]
    """Those that the files name."""
    left_out: int
    """How many more shared a sentence with dev, test or an evaluation set."""

    def describe(self) -> str:
        """A sentence for the reader of a report or a model card. It holds the user's text."""
        teachers = f", by {' and '.join(self.teachers)}" if self.teachers else ""
        return (
            f"{self.pairs:,} of the train pairs are model-labelled{teachers}. They share no sentence with "
            f"dev, test or an evaluation set: {self.left_out:,} that did were left out."
        )


@dataclass(frozen=True)
class Split:
    pairs: int
    labels: dict[str, int]
    skipped: dict[str, Skipped]
    """By reason."""
    source: str
    sha256: str
    official: bool
    held_out: bool = False
    """Cut from train, because the source has no such split with labels."""
    binary: bool = False
    """An evaluation set that is scored as entailment or not. Its gold labels are 0 and `NOT_ENTAILMENT`."""
    repeated_ids: int = 0


@dataclass(frozen=True)
class Overlap:
    """How many pairs of split `second` are also in `first`, and how many have a premise that is."""

    first: str
    second: str
    pairs: int
    premises: int


@dataclass(frozen=True)
class Summary:
    splits: dict[str, Split]
    """Train, dev and test, then each evaluation set."""
    overlaps: list[Overlap]
    """Only those above zero."""
    train_pairs_before_sampling: int
    lowercase: bool
    columns: Columns
    integer_labels: tuple[str, ...] | None
    """`corpus.labels` in the form of `--labels`: the names of integers, or entries like `yes=entailment`."""
    taught: Taught | None = None

    def describe(self) -> str:
        lines = []
        for name, split in self.splits.items():
            labels = ", ".join(f"{count:,} {label}" for label, count in split.labels.items())
            origin = "cut from train" if split.held_out else f"from {split.source}"
            if name == "train" and split.pairs < self.train_pairs_before_sampling:
                origin = f"sampled from {self.train_pairs_before_sampling:,} in {split.source}"
            lines.append(f"{name}: {split.pairs:,} pairs {origin} ({labels})")
            if name == "train" and self.taught:
                lines.append(f"  {self.taught.describe()}")
            if split.binary:
                lines.append(
                    "  scored as two classes: any prediction but entailment counts as non-entailment"
                )
            if split.repeated_ids:
                lines.append(f"  {split.repeated_ids:,} repeated ids got a suffix, such as #2")
            lines += [f"  {rows.describe(reason, name_file=True)}" for reason, rows in split.skipped.items()]
            lines += [
                f"  overlap with {o.first}: {o.premises:,} by premise, {o.pairs:,} by both sentences"
                for o in self.overlaps
                if o.second == name
            ]
        return "\n".join(lines)

    def save(self, folder: Path) -> None:
        storage.save_json(folder / "summary.json", asdict(self), FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Summary":
        content = storage.load_json(folder / "summary.json", FORMAT)
        for split in content["splits"].values():
            split.pop("seems_binary", None)  # stored by 0.1.0
            split["skipped"] = {reason: Skipped(**rows) for reason, rows in split["skipped"].items()}
        return cls(
            {name: Split(**split) for name, split in content["splits"].items()},
            [Overlap(**overlap) for overlap in content["overlaps"]],
            content["train_pairs_before_sampling"],
            content["lowercase"],
            Columns(**content["columns"]),
            content["integer_labels"] and tuple(content["integer_labels"]),
            Taught(**content["taught"]) if content.get("taught") else None,
        )
