"""Turns a source in params.yaml (demo, a known name, a URL or a local path) into a file."""

import difflib
import os
import re
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.sources.archives import locate
from maxcosine.sources.demo import pair_files, vectors
from maxcosine.sources.downloaded import FROM_CORPUS, File, content_sha256
from maxcosine.sources.known import ORIGINALS, identify

SOURCES = ("corpus", "glove", "word2vec", "evaluation_sets")
URL = re.compile(r"\w+://")
DEMO = {
    "sources.corpus": pair_files.write_corpus,
    "sources.glove": vectors.write_glove,
    "sources.word2vec": vectors.write_word2vec,
}


@dataclass(frozen=True)
class Source:
    key: str  # in params.yaml, such as sources.corpus.dev
    value: str

    @property
    def own(self) -> bool:
        """Whether this is a URL or a path, and not a known name."""
        return self.value not in ("demo", FROM_CORPUS, *ORIGINALS)

    @property
    def local(self) -> Path | None:
        """The user's file, archive or folder on this machine, if this source is one."""
        return self._located[0] if self.own and not URL.match(self.value) else None

    def check(self, params: Params) -> None:
        """Refuse whatever can be seen to be wrong without reading or downloading anything."""
        if path := self.local:
            self._check_local(path, params)
        elif self.value == "demo":
            if self.key.startswith("sources.corpus."):
                raise InputError(f"{self.key} cannot be demo, a whole corpus. Set sources.corpus to it.")
        elif URL.match(self.value):
            if not self.value.lower().startswith(("http://", "https://")):
                raise InputError(f"{self.key}: only http:// and https:// addresses can be downloaded.")
        elif self.value not in self._known_names:
            raise InputError(f"{self.key} cannot be {self.value}. Try {', '.join(self._known_names)}.")

    def provide(self, folder: Path) -> File:
        """The file of a checked source. A local one stays where it is, and any other is put in `folder`."""
        if path := self.local:
            return self._local_file(path)
        if self.value == FROM_CORPUS:
            return File(Path(), FROM_CORPUS)
        folder.mkdir(parents=True, exist_ok=True)
        if self.value == "demo":
            return _identified(DEMO.get(self.key, pair_files.write_substitutions)(folder), "demo")
        return self._download(folder)

    @property
    def _located(self) -> tuple[Path, str | None]:
        return locate(Path(os.path.expanduser(self.value)))

    @property
    def _holds(self) -> str:
        return "vectors" if self.key in ("sources.glove", "sources.word2vec") else "pairs"

    @property
    def _known_names(self) -> list[str]:
        names = [name for name, original in ORIGINALS.items() if original.holds == self._holds]
        return [*names, FROM_CORPUS] if self._holds == "vectors" else names

    def _download(self, folder: Path) -> File:
        from maxcosine.sources.downloads import fetch, without_secrets  # requests is slow to import

        original = ORIGINALS.get(self.value)
        try:
            cached = fetch(original or self.value)
        except InputError as error:
            raise InputError(f"{error} To use a local copy, set {self.key} to its path.") from None
        own = folder / cached.name  # outlives a cleared cache
        try:
            own.hardlink_to(cached)
        except OSError:  # the cache is on another disk
            shutil.copyfile(cached, own)
        file = _identified(own, without_secrets(self.value))
        if not original:
            return file
        if not file.official:
            raise InputError(f"{self.key}: {cached} has changed since it was downloaded. Delete it.")
        return replace(file, source=self.value, member=original.member)  # two names may share an archive

    def _local_file(self, path: Path) -> File:
        name, member = os.path.basename(os.path.abspath(path)), self._located[1]
        if name in ("demo", FROM_CORPUS):  # or reports would call the data generated
            name = f"./{name}"
        file = _identified(path, name)
        if member and member != file.member:
            file = File(path, f"{name}/{member}", file.sha256, member=member)
        return replace(file, local=True)

    def _check_local(self, path: Path, params: Params) -> None:
        if not os.path.exists(path):
            close = difflib.get_close_matches(self.value, ["demo", *self._known_names], n=1)
            hint = f"Did you mean {close[0]}?" if close else "It must be a known name, a URL or a path."
            raise InputError(f"{self.key}: there is no {path.absolute()}. {hint}")
        if not os.access(path, os.R_OK):
            raise InputError(f"{self.key}: you have no permission to read {path}.")
        if not (path.is_file() or (path.is_dir() and self._holds == "pairs")):
            raise InputError(f"{self.key}: {path} is not a file. Only pairs can be in a folder.")
        refuse_overlap(self.key, path, params)


def refuse_overlap(key: str, path: Path, params: Params) -> None:
    for results in (params.paths.data, params.paths.report):  # the pipeline deletes and writes there
        if path.resolve().is_relative_to(results.resolve()) or results.resolve().is_relative_to(
            path.resolve()
        ):
            raise InputError(f"{key}: {path} overlaps {results}, which is for results. Move it.")


def by_role(params: Params, source: str) -> dict[str, Source]:
    """The files of one of `SOURCES`, under their roles in `Downloaded`. A list gives train, train-2..."""
    if source == "evaluation_sets":
        values = {name: params.evaluation_set(name).source for name in params.evaluation_sets}
        return {name: Source(f"{source}.{name}", value) for name, value in values.items()}
    key, value = f"sources.{source}", asdict(params.sources)[source]
    if not isinstance(value, dict):
        return {"corpus" if source == "corpus" else "vectors": Source(key, value)} if value else {}
    return {
        split if number == 1 else f"{split}-{number}": Source(f"{key}.{split}", file)
        for split, files in value.items()
        for number, file in enumerate([files] if isinstance(files, str) else files or (), 1)
    }


def provide(params: Params, source: str, folder: Path) -> dict[str, File]:
    """Check one of `SOURCES`, and give its files by role. Whatever was in `folder` is replaced."""
    sources = by_role(params, source)
    for one in sources.values():
        one.check(params)
    shutil.rmtree(folder, ignore_errors=True)
    return {role: one.provide(folder / "files" / role) for role, one in sources.items()}


def _identified(path: Path, source: str) -> File:
    """The file under its known name if it is a copy of an original, and otherwise under `source`."""
    sha256 = content_sha256(path)
    if path.is_file() and (name := identify(path, sha256)):
        return File(path, name, sha256, official=True, member=ORIGINALS[name].member)
    return File(path, source, sha256)
