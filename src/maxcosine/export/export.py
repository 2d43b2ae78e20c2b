"""An exported model: one folder that needs nothing else. docs/prediction.md lists its files."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.export.lexicon import Lexicon
from maxcosine.export.manifest import FILE, Manifest, damaged, read_header


@dataclass(frozen=True)
class Export:
    manifest: Manifest
    lexicon: Lexicon
    weights: list[dict[str, np.ndarray]]
    """Each member's arrays by parameter name, in the order of `manifest.members`."""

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
            self.manifest.save(scratch)
            # The manifest goes last, so that an interrupted export never passes its checksum.
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == FILE):
                shutil.move(file, folder / file.name)

    @classmethod
    def load(cls, folder: Path) -> "Export":
        manifest = Manifest.load(folder)
        stacked = storage.load_arrays(folder / "weights.safetensors")
        try:
            lexicon = Lexicon.load(folder)
        except (KeyError, TypeError) as error:
            raise damaged(folder, f"vocabulary.json or fusion.json has been changed ({error})") from None
        members = range(len(next(iter(stacked.values()))))
        return cls(manifest, lexicon, [{key: array[i] for key, array in stacked.items()} for i in members])


def check_destination(folder: Path) -> None:
    if folder.exists() and read_header(folder) is None and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an exported model. Name a new or empty folder.")
