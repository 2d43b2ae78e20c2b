"""An exported model: one folder that needs nothing else. docs/prediction.md lists its files."""

import hashlib
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from maxcosine import __version__, storage
from maxcosine.config.catalog import MODELS, Traits, use_project
from maxcosine.config.params import NOT_EMPTY, Columns, Width
from maxcosine.config.schema import between, build, matching
from maxcosine.errors import InputError
from maxcosine.export.lexicon import Lexicon
from maxcosine.members import releases

FORMAT = 2
"""Every later release must read this format and format 1. tests/export holds it to that."""
LIBRARY_PROJECT = Path(__file__).parents[3]
"""The project whose `src` the user put on PYTHONPATH, if any. Code is never taken from the current folder."""
MANIFEST = "model.json"
GRAPH = "model.onnx"
ARRAYS = ("fusion.safetensors", "vectors.safetensors", "weights.safetensors")
CHECKED = (*ARRAYS, "fusion.json", "vocabulary.json")


@dataclass(frozen=True)
class Manifest:
    """`model.json`: what an exported model is, and how it must be run."""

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
    keys: tuple[str, ...] = ()
    """Each member's `Record.key`. Format 1 has none."""

    @property
    def traits(self) -> Traits:
        return releases.traits(self.model)

    def save(self, folder: Path) -> None:
        """Write this last, because it records the checksums of the files beside it."""
        content = {"format": FORMAT, "maxcosine": __version__, **asdict(self)}
        checksums = {name: _checksum(folder / name) for name in (*CHECKED, GRAPH) if (folder / name).exists()}
        checksums[MANIFEST] = _of_content(content)
        storage.save_json(folder / MANIFEST, content | {"sha256": checksums}, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        """Reads and checks `model.json` alone, which is quick. `Export.load` checks the other files."""
        if not folder.exists():
            raise InputError(f"There is no model at {folder}. The pipeline writes one to data/<name>/model.")
        header = read_header(folder)
        if header is None:
            raise InputError(
                f"{folder} is not an exported model, which is a folder with a valid file {MANIFEST} from "
                "maxcosine, such as data/<name>/model."
            )
        release, version, stated = header["maxcosine"], header.get("format"), header.pop("sha256", None)
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{folder} has format {version}, from maxcosine {release}. "
                f"This is {__version__}, which reads up to format {FORMAT}. Upgrade maxcosine."
            )
        if version != 1 and not (isinstance(stated, dict) and stated.get(MANIFEST) == _of_content(header)):
            raise damaged(folder, f"{MANIFEST} has been changed")
        del header["maxcosine"], header["format"]
        try:
            manifest: Manifest = build(cls, header)
        except InputError as error:
            raise damaged(folder, f"in {MANIFEST}, {error}") from None
        if manifest.model not in MODELS and (LIBRARY_PROJECT / "dvc.yaml").is_file():
            use_project(LIBRARY_PROJECT)
        if manifest.model not in MODELS:
            raise InputError(
                f"{folder} holds the model {manifest.model}, from maxcosine {release}. This is "
                f"{__version__}, which has no such model. If it is models/{manifest.model}.py of a project, "
                "set PYTHONPATH to that project's src folder."
            )
        return manifest


@dataclass(frozen=True)
class Export:
    manifest: Manifest
    lexicon: Lexicon
    weights: list[dict[str, np.ndarray]]
    """Each member's arrays by parameter name, in the order of `manifest.members`."""
    graph: bytes | None = None
    """The content of `model.onnx`. Without it the model runs in torch."""

    def save(self, folder: Path, card: str) -> None:
        """Write to a new or empty folder, or over an earlier export. No other file is touched."""
        check_destination(folder)
        folder = folder.resolve()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as name:
            scratch = Path(name)
            self.lexicon.save(scratch)
            stacked = {key: np.stack([member[key] for member in self.weights]) for key in self.weights[0]}
            storage.save_arrays(scratch / "weights.safetensors", stacked)
            (scratch / "README.md").write_text(card, encoding="utf-8")
            if self.graph:
                (scratch / GRAPH).write_bytes(self.graph)
            self.manifest.save(scratch)
            (folder / GRAPH).unlink(missing_ok=True)  # an earlier export's, which this one may not replace
            # The manifest goes last, so that an interrupted export never passes its checksums.
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == MANIFEST):
                shutil.move(file, folder / file.name)

    @classmethod
    def load(cls, folder: Path) -> "Export":
        manifest = Manifest.load(folder)
        stated = (read_header(folder) or {}).get("sha256")
        with ThreadPoolExecutor(1) as pool:  # hashing the vectors takes as long as reading them
            checked = pool.submit(_check_files, folder, stated)
            try:
                stacked, lexicon = storage.load_arrays(folder / "weights.safetensors"), Lexicon.load(folder)
            except (KeyError, TypeError) as error:
                raise damaged(folder, f"vocabulary.json or fusion.json has been changed ({error})") from None
            except InputError as error:
                raise damaged(folder, str(error)) from None
            finally:
                checked.result()
        members = range(len(next(iter(stacked.values()))))
        weights = [{key: array[i] for key, array in stacked.items()} for i in members]
        graph = (folder / GRAPH).read_bytes() if GRAPH in _checked_names(folder, stated) else None
        return cls(manifest, lexicon, weights, graph)


def check_destination(folder: Path) -> None:
    if folder.exists() and read_header(folder) is None and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an exported model. Name a new or empty folder.")


def read_header(folder: Path) -> dict[str, Any] | None:
    """The content of `model.json`, or None if maxcosine did not write one here. Other tools use the name."""
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    return content if isinstance(content, dict) and "maxcosine" in content else None


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {cause.rstrip('.')}. Copy or export it again.")


def _checked_names(folder: Path, stated: Any) -> tuple[str, ...]:
    """The graph counts if it was exported and is still there. Deleting it leaves a model for torch."""
    has_graph = isinstance(stated, dict) and GRAPH in stated and (folder / GRAPH).exists()
    return (*CHECKED, GRAPH) if has_graph else CHECKED


def _check_files(folder: Path, stated: Any) -> None:
    for name in _checked_names(folder, stated):
        if not (folder / name).is_file():
            raise damaged(folder, f"it has no file {name}")
        if isinstance(stated, dict) and stated.get(name) != _checksum(folder / name):
            raise damaged(folder, f"{name} is not the one that was exported")
    # Format 1 has one checksum, of the arrays alone.
    if not isinstance(stated, dict) and stated != storage.digest(folder / name for name in ARRAYS):
        raise damaged(folder, "its safetensors files are not the ones that were exported")


def _checksum(file: Path) -> str:
    """The SHA-256 of a file's bytes; for JSON, of its content, because git may change the line ends."""
    if file.suffix == ".json":
        try:
            return _of_content(json.loads(file.read_bytes()))
        except ValueError:
            return "not JSON"
    total = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 23):  # large blocks, so that this thread seldom waits for the others
            total.update(block)
    return total.hexdigest()


def _of_content(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
