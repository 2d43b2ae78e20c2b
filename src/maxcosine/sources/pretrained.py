"""Finds a pretrained model's files, in a local folder or on the Hugging Face hub.

Only `FILES` are ever fetched or read. None of them holds code or a pickle.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from maxcosine import storage
from maxcosine.errors import InputError

FORMAT = 1
CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"
ORIGIN = "origin.json"
HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?")
NEEDS = f"It needs {CONFIG}, {TOKENIZER} and {WEIGHTS}, as `save_pretrained` of transformers writes them."


@dataclass(frozen=True)
class Pretrained:
    """Which model this is, exactly."""

    name: str
    """OWNER/MODEL on the hub, or the bare name of a folder."""
    revision: str | None
    """The hub's commit. None for a folder."""
    sha256: dict[str, str]
    """`storage.checksum` of each of `FILES`."""

    @classmethod
    def of(cls, folder: Path, name: str, revision: str | None = None) -> "Pretrained":
        return cls(name, revision, {file: storage.checksum(folder / file) for file in FILES})

    @property
    def pinned(self) -> str:
        """As `sources.encoder` would name exactly this one."""
        return f"{self.name}@{self.revision}" if self.revision else self.name

    def save(self, folder: Path) -> None:
        storage.save_json(folder / ORIGIN, asdict(self), FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Pretrained":
        return cls(**storage.load_json(folder / ORIGIN, FORMAT))


def local_folder(source: str) -> Path | None:
    """The folder that `source` names, or None if it is a name on the hub. An existing folder comes first."""
    folder = Path(os.path.expanduser(source))
    return folder if os.path.isdir(folder) or not HUB_NAME.fullmatch(source) else None


def check(source: str, key: str) -> None:
    """Refuse a local folder that holds no model. `key` is the param or option that gave `source`."""
    if folder := local_folder(source):
        if not os.path.isdir(folder):
            raise InputError(
                f"{key}: there is no folder {folder.absolute()}. "
                "A model on the Hugging Face hub is named as OWNER/MODEL."
            )
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise InputError(f"{key}: {folder} has no {' or '.join(missing)}. {NEEDS}")


def find(source: str, key: str, revision: str | None = None) -> tuple[Path, Pretrained]:
    """The folder with the files of a local model, or of OWNER/MODEL[@REVISION] in the hub's cache.

    `revision` pins the commit. One that is in the cache needs no network.
    """
    check(source, key)
    if folder := local_folder(source):
        return folder, Pretrained.of(folder, os.path.basename(os.path.abspath(folder)))
    name, _, stated = source.partition("@")
    folder = download(name, revision or stated or None, key)
    return folder, Pretrained.of(folder, name, folder.name)


def download(name: str, revision: str | None, key: str, files: Sequence[str] = FILES) -> Path:
    """The folder of one commit in the hub's cache, which is named after that commit."""
    from huggingface_hub import errors, hf_hub_download

    try:
        for file in files:
            folder = Path(hf_hub_download(name, file, revision=revision)).parent
            revision = folder.name
    except errors.RevisionNotFoundError:
        raise InputError(f"{key}: {name} has no revision {revision}.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"{key}: {name} is neither a folder here nor an open model on the Hugging Face hub. "
            "Check the name. For a private or gated model, set HF_TOKEN."
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise InputError(f"{key}: {name} has no {file} on the Hugging Face hub. {NEEDS}") from None
    except Exception as error:  # the hub's, its HTTP client's and the disk's have no common class
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} could not be fetched from the Hugging Face hub. Check the network, or set {key} "
            f"to a folder that holds the model. The cause: {cause}."
        ) from None
    return folder
