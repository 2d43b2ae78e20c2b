"""An exported model: one folder that needs nothing else. docs/predict.md lists its files."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy

from maxcosine import __version__, storage
from maxcosine.config.catalog import Traits, unstated_traits
from maxcosine.config.params import NOT_EMPTY, Columns, Width
from maxcosine.config.schema import between, build, matching
from maxcosine.errors import InputError
from maxcosine.paths import ENGLISH
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.lexicon import Lexicon
from maxcosine.prediction.reading import Reading
from maxcosine.vectors.encoder import RECIPE

FORMAT = 5
"""Every later release must read this format and the earlier ones. tests/export holds it to that."""
MANIFEST = "model.json"
CARD = "README.md"
GRAPH = "model.onnx"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Sample:
    """Two sequences of tokens, each joined by spaces, and the model's answer when it was exported."""

    premise: str
    hypothesis: str
    probabilities: dict[str, float] = field(hash=False)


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
    keys: tuple[str, ...]
    """Each member's `Record.key`."""
    traits: Traits
    samples: tuple[Sample, ...]
    """An export runs only in code that repeats these, and `tokenised`."""
    weights_in_graph: bool = True
    """If not, the graph points into `weights.safetensors`, so that the folder holds each weight once."""
    tokenised: dict[str, str] = field(default_factory=dict)
    """Some texts, each with its tokens joined by spaces."""
    edited: dict[str, str] = field(default_factory=dict)
    """The digest of each edited file that predicting runs. It runs only in code with the same edits."""
    reading: Reading = field(default_factory=Reading)
    """What is done to a pair before it is tokenised. Before format 5, nothing."""

    def save(self, folder: Path) -> None:
        """Write this last, because it seals the files beside it. The card is the user's to edit."""
        files = [file for file in folder.iterdir() if file.name not in (CARD, MANIFEST)]
        content = {"maxcosine": __version__, **asdict(self), "card": storage.checksum(folder / CARD)}
        storage.save_sealed(folder / MANIFEST, content, FORMAT, files)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        """Reads and checks `model.json` alone, which is quick. `Export.load` checks the other files."""
        return unseal(folder)[0]


@dataclass(frozen=True)
class Export:
    manifest: Manifest
    lexicon: Lexicon | EncoderLexicon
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
            (scratch / WEIGHTS).write_bytes(weights_file(self.weights))
            (scratch / CARD).write_text(card, encoding="utf-8")
            if self.graph:
                (scratch / GRAPH).write_bytes(self.graph)
            self.manifest.save(scratch)
            _keep_edited_card(folder, storage.checksum(scratch / CARD))
            for name in _sealed_files(folder):  # an earlier export's, which this one may not replace
                (folder / name).unlink()
            # The manifest goes last, so that an interrupted export never passes its checksums.
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == MANIFEST):
                shutil.move(file, folder / file.name)

    @classmethod
    def load(cls, folder: Path) -> "Export":
        manifest, seal = unseal(folder)
        with _as_damage(folder), ThreadPoolExecutor(1) as pool:
            checked = pool.submit(storage.check_files, folder, seal)  # as slow as reading the vectors
            try:
                stacked = storage.load_arrays(folder / WEIGHTS)
                tables = None if RECIPE in seal else Lexicon.load(folder)
            except (KeyError, TypeError) as error:
                raise InputError(f"vocabulary.json or fusion.json has been changed ({error})") from None
            finally:
                checked.result()
            if not seal:
                _check_format_1(folder)
        lexicon = tables or EncoderLexicon.load(folder, seal)
        members = range(len(next(iter(stacked.values()))))
        weights = [{key: array[i] for key, array in stacked.items()} for i in members]
        return cls(manifest, lexicon, weights, (folder / GRAPH).read_bytes() if GRAPH in seal else None)


def weights_file(weights: Sequence[storage.Arrays]) -> bytes:
    """The content of `weights.safetensors`."""
    stacked = {key: np.stack([member[key] for member in weights]) for key in weights[0]}
    return safetensors.numpy.save({key: np.ascontiguousarray(array) for key, array in stacked.items()})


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


def _keep_edited_card(folder: Path, new: str) -> None:
    """Move the card aside, unless it is the one that was exported or the one that is coming."""
    card = folder / CARD
    if card.is_file() and storage.checksum(card) not in (new, (read_header(folder) or {}).get("card")):
        kept = next(file for n in count(1) if not (file := folder / f"README.{n}.md").exists())
        card.rename(kept)
        print(f"note: {CARD} may have been edited, so it is kept as {kept}.")


def _sealed_files(folder: Path) -> list[str]:
    """The files here that `model.json` lists, and any graph."""
    seal = (read_header(folder) or {}).get("sha256")
    names = {GRAPH, *(seal if isinstance(seal, dict) else ())} - {MANIFEST}
    return [file.name for file in folder.iterdir() if file.name in names]


@contextmanager
def _as_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        cause = str(error).replace(f"{folder}{os.sep}", "").rstrip(".")
        raise InputError(f"The model in {folder} is damaged: {cause}. Copy or export it again.") from None


def unseal(folder: Path) -> tuple[Manifest, dict[str, str]]:
    """The manifest in today's form, and the checksums of the other files."""
    if not folder.exists():
        raise InputError(
            f"There is no model at {folder}. The pipeline writes one to data/<name>/model, and {ENGLISH} is "
            "the one that comes with maxcosine."
        )
    header = read_header(folder)
    if header is None:
        raise InputError(
            f"{folder} is not an exported model, which is a folder with a valid file {MANIFEST} from "
            "maxcosine, such as data/<name>/model."
            + " A folder of this name here hides the shipped model."
            * (folder == Path(ENGLISH))
        )
    if isinstance(header.get("format"), int) and header["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {header['format']}, from maxcosine {header['maxcosine']}. "
            f"This is {__version__}, which reads up to format {FORMAT}. Upgrade maxcosine."
        )
    with _as_damage(folder):
        content, version, seal = storage.load_sealed(folder / MANIFEST, FORMAT, first_sealed=2, files=False)
        if not (folder / GRAPH).exists():  # deleting the graph leaves a model for torch
            seal.pop(GRAPH, None)
        del content["maxcosine"]
        content.pop("card", None)
        if version < 2:
            content.pop("sha256", None)
            content["keys"] = []
        if version < 3:
            content |= {"traits": asdict(unstated_traits(str(content.get("model")))), "samples": []}
        return build(Manifest, content), seal


def _check_format_1(folder: Path) -> None:
    """It has no seal, but one checksum of its arrays."""
    arrays = (folder / f"{name}.safetensors" for name in ("fusion", "vectors", "weights"))
    if (read_header(folder) or {}).get("sha256") != storage.digest(arrays):
        raise InputError("its safetensors files are not the ones that were exported")
