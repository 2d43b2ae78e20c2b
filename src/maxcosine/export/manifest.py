"""`model.json`: what an exported model is, and how it must be run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from maxcosine import __version__, storage
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import NOT_EMPTY, Columns, Width
from maxcosine.config.schema import between, build, matching
from maxcosine.errors import InputError

FILE = "model.json"
FORMAT = 1
"""Every later release must read this format. tests/export/format1 holds it to that."""


@dataclass(frozen=True)
class Manifest:
    model: str
    hidden: Width
    labels: Annotated[tuple[str, ...], NOT_EMPTY]
    members: Annotated[tuple[str, ...], NOT_EMPTY]
    average: Annotated[str, matching("probabilities|logits", "probabilities or logits")]
    lowercase: bool
    window: Annotated[int, between(0, 100)]
    ties: Annotated[str, matching("first|last", "first or last")]
    columns: Columns
    """The column names that the corpus's params gave, for files laid out like it."""
    integer_labels: tuple[str, ...] | None
    accuracy: dict[str, float]
    """In percent, on dev, test and each evaluation set."""

    def save(self, folder: Path) -> None:
        """Write this last: it records the checksum of the arrays beside it."""
        content = {"maxcosine": __version__, **asdict(self), "sha256": _checksum(folder)}
        storage.save_json(folder / FILE, content, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        if not folder.exists():
            raise InputError(f"There is no model at {folder}. The pipeline writes one to data/<name>/model.")
        header = read_header(folder)
        if header is None:
            raise InputError(
                f"{folder} is not an exported model, which is a folder with a valid {FILE} from maxcosine, "
                "such as data/<name>/model."
            )
        release, version = header.pop("maxcosine"), header.pop("format", None)
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{folder} has format {version}, from maxcosine {release}. "
                f"This is {__version__}, which reads up to format {FORMAT}. Upgrade maxcosine."
            )
        if header.pop("sha256", None) != _checksum(folder):
            raise damaged(folder, "its safetensors files are not the ones that were exported")
        try:
            manifest: Manifest = build(cls, header)
        except InputError as error:
            raise damaged(folder, f"in {FILE}, {error}") from None
        if manifest.model not in MODELS:
            raise InputError(
                f"{folder} holds the model {manifest.model}, from maxcosine {release}. "
                f"This is {__version__}, which has no such model. Use the code that trained it, "
                "by setting PYTHONPATH to that project's src folder."
            )
        return manifest


def read_header(folder: Path) -> dict | None:
    """The content of `model.json`, or None if maxcosine did not write one here. Other tools use the name."""
    try:
        content = json.loads((folder / FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return content if isinstance(content, dict) and "maxcosine" in content else None


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {cause.rstrip('.')}. Copy or export it again.")


def _checksum(folder: Path) -> str:
    # JSON is left out, because git may change its line ends.
    files = (folder / f"{name}.safetensors" for name in ("fusion", "vectors", "weights"))
    return storage.digest(file for file in files if file.is_file())
