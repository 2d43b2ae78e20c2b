"""Where every file of an experiment lives, relative to the project's root."""

import os
from dataclasses import dataclass
from pathlib import Path

STORE = "store"
ENGLISH = "english"
AS_COPIED = ".maxcosine/release.tar.xz"
"""In a project, its code as `init` copied it. The user's edits are told by comparing with this."""


def model_folder(name: str | os.PathLike[str]) -> Path:
    """The folder of an exported model. `english` is the shipped one, unless a folder here has that name."""
    folder = Path(os.path.expanduser(name))
    if os.fspath(name) != ENGLISH or folder.is_dir():
        return folder
    import maxcosine_english  # a package of its own, so that projects and MLflow do not copy it

    return Path(maxcosine_english.__file__).parent


@dataclass(frozen=True)
class Paths:
    """The folders of the experiment `name`. Each stage writes to the one that is named after it."""

    name: str
    root: Path = Path()

    @property
    def data(self) -> Path:
        return self.root / "data" / self.name

    @property
    def report(self) -> Path:
        return self.root / "reports" / self.name

    @property
    def records(self) -> Path:
        """Every member's record, which travels with the report."""
        return self.report / "runs"

    @property
    def sweep_file(self) -> Path:
        return self.root / "sweeps" / f"{self.name}.dvc"

    @property
    def sweep_members(self) -> Path:
        """A folder for each arm of this sweep, with one for each model. It travels with `dvc push`."""
        return self.data / "arms" / "members"

    def swept(self, model: str) -> list[Path]:
        """The folders in which any sweep of the project shares members of this model."""
        return sorted(self.root.glob(f"{Paths('*').sweep_members}/*/{model}"))

    @property
    def stamps(self) -> Path:
        """A file for each source, which changes whenever that source's local files do."""
        return self.data / "stamps"

    def download(self, source: str) -> Path:
        return self.data / "download" / source

    @property
    def prepare(self) -> Path:
        return self.data / "prepare"

    def embed(self, library: str) -> Path:
        return self.data / "embed" / library

    @property
    def encode(self) -> Path:
        return self.data / "encode"

    @property
    def states(self) -> Path:
        """Every sentence that any experiment of the project has encoded. No engine deletes this folder."""
        return self.root / STORE / "_states"

    def match(self, space: str) -> Path:
        return self.data / "match" / space

    @property
    def forecast(self) -> Path:
        """A marker, which says that the forecast stage has run."""
        return self.data / "forecast"

    def train(self, model: str) -> Path:
        """A folder for each member, with its history, weights and dev probabilities."""
        return self.data / "train" / model

    def store(self, model: str) -> Path:
        """Every member that any experiment of the project has trained. No engine deletes this folder."""
        return self.root / STORE / model

    def last_used(self, model: str) -> Path:
        """Names the members in the store that this experiment last used."""
        return self.data / "last_used" / f"{model}.json"

    def predict(self, model: str) -> Path:
        """A folder for each member, with its record: the history, and probabilities for every split."""
        return self.data / "predict" / model

    @property
    def ensemble(self) -> Path:
        return self.data / "ensemble"

    @property
    def summary(self) -> Path:
        """The main results in a few lines, which both engines print at the end."""
        return self.ensemble / "summary.txt"

    @property
    def predictions(self) -> Path:
        return self.data / "predictions.parquet"

    @property
    def export(self) -> Path:
        return self.data / "model"

    @property
    def track(self) -> Path:
        return self.data / "track.json"
