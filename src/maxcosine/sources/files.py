"""Turns a source in params.yaml (demo, a known name, a URL or a local path) into a file."""

import difflib
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.sources.demo import pairs, vectors
from maxcosine.sources.downloaded import File
from maxcosine.sources.downloads import fetch, without_secrets
from maxcosine.sources.known import ORIGINALS, Original, checksum, identify

URL = re.compile(r"\w+://")
DEMO = {
    "sources.corpus": pairs.write_corpus,
    "sources.glove": vectors.write_glove,
    "sources.word2vec": vectors.write_word2vec,
}


@dataclass(frozen=True)
class Source:
    key: str  # in params.yaml, such as sources.corpus.dev
    value: str

    def check(self, params: Params) -> None:
        """Refuse whatever can be seen to be wrong without reading or downloading anything."""
        if self.value == "demo":
            if self.key.startswith("sources.corpus."):
                raise InputError(f"{self.key} cannot be demo, a whole corpus. Set sources.corpus to it.")
        elif self.value in ORIGINALS:
            if self.value not in self._known_names:
                raise InputError(f"{self.key} cannot be {self.value}. Try {', '.join(self._known_names)}.")
        elif URL.match(self.value):
            if not self.value.lower().startswith(("http://", "https://")):
                raise InputError(f"{self.key}: only http:// and https:// addresses can be downloaded.")
        else:
            self._check_local(Path(os.path.expanduser(self.value)))
            self.check_apart_from(params.paths.data)
            self.check_apart_from(params.paths.report)

    def provide(self, folder: Path) -> File:
        """Put a checked source's file in `folder`, as a link unless it is generated."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.value == "demo":
            return _identified(DEMO.get(self.key, pairs.write_substitutions)(folder), "demo")
        if self.value in ORIGINALS:
            return self._original(folder)
        if URL.match(self.value):
            return _identified(self._download(self.value, folder), without_secrets(self.value))
        link = self._local(folder)
        name = "./demo" if link.name == "demo" else link.name  # or reports would call the data generated
        return File(link, name) if link.is_dir() else _identified(link, name)

    def check_apart_from(self, results: Path) -> None:
        """Refuse a local path that the pipeline would delete, or write into."""
        path, inside = Path(os.path.expanduser(self.value)).resolve(), results.resolve()
        if path.is_relative_to(inside) or inside.is_relative_to(path):
            raise InputError(f"{self.key}: {self.value} overlaps {results}, which is for results. Move it.")

    @property
    def _known_names(self) -> list[str]:
        holds = "vectors" if self.key in ("sources.glove", "sources.word2vec") else "pairs"
        return [name for name, original in ORIGINALS.items() if original.holds == holds]

    def _original(self, folder: Path) -> File:
        original = ORIGINALS[self.value]
        file = _identified(self._download(original, folder), self.value)
        if not file.official:
            cached = fetch(original)
            raise InputError(f"{self.key}: {cached} has changed since it was downloaded. Delete it.")
        return file

    def _download(self, source: Original | str, folder: Path) -> Path:
        try:
            cached = fetch(source)
        except InputError as error:
            raise InputError(f"{error} To use a local copy, set {self.key} to its path.") from None
        link = folder / cached.name
        try:
            link.hardlink_to(cached)  # outlives a cleared cache
        except OSError:  # the cache is on another disk
            link.symlink_to(cached)
        return link

    def _local(self, folder: Path) -> Path:
        given = Path(os.path.expanduser(self.value))
        # The last part stays unresolved: it may be a link that names the format, or is later repointed.
        path = given.resolve() if given.name in ("", "..") else given.parent.resolve() / given.name
        link = folder / path.name
        link.symlink_to(path if given.is_absolute() else os.path.relpath(path, folder.resolve()))
        return link

    def _check_local(self, path: Path) -> None:
        if not os.path.exists(path):
            close = difflib.get_close_matches(self.value, ["demo", *self._known_names], n=1)
            hint = f"Did you mean {close[0]}?" if close else "It must be a known name, a URL or a path."
            raise InputError(f"{self.key}: there is no {path.absolute()}. {hint}")
        if not os.access(path, os.R_OK):
            raise InputError(f"{self.key}: you have no permission to read {path}.")
        if not (path.is_file() or (path.is_dir() and self.key == "sources.corpus")):
            raise InputError(f"{self.key}: {path} is not a file. Only sources.corpus can be a folder.")


def by_role(params: Params, source: str) -> dict[str, Source]:
    """The files of corpus, glove, word2vec or evaluation_sets, under their roles in `Downloaded`."""
    if source == "evaluation_sets":
        return {name: Source(f"{source}.{name}", value) for name, value in params.evaluation_sets.items()}
    key, value = f"sources.{source}", asdict(params.sources)[source]
    if isinstance(value, dict):
        return {split: Source(f"{key}.{split}", file) for split, file in value.items() if file}
    return {"corpus" if source == "corpus" else "vectors": Source(key, value)} if value else {}


def _identified(path: Path, source: str) -> File:
    """The file under its known name if it is a copy of an original, and otherwise under `source`."""
    with path.open("rb") as first, path.open("rb") as second:
        sha256, md5 = checksum(first, "sha256").partition(":")[2], checksum(second, "md5").partition(":")[2]
    if name := identify(path, sha256, md5):
        return File(path, name, sha256, official=True, member=ORIGINALS[name].member)
    return File(path, source, sha256)
