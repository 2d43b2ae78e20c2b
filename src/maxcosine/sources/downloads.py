"""The user's download cache. A file gets its name there only once it is whole and checked."""

import hashlib
import os
import re
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from maxcosine.errors import InputError
from maxcosine.sources.originals import checksum
from maxcosine.sources.transfer import TransferError, discard, transfer

VARIABLE = "MAXCOSINE_CACHE"
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|!--|\?xml|html|head|body|meta|script)[\s>]", re.I)


def fetch(url: str, expected: str | None = None) -> Path:
    """The cached file from `url`, downloaded first if need be. `expected` is its checksum, if known."""
    cache = Path(os.environ.get(VARIABLE) or user_cache_path("maxcosine")).expanduser().absolute()
    entry = cache / hashlib.sha256(f"{url} {expected}".encode()).hexdigest()[:16]
    try:
        return _cached(entry) or _download(url, expected, entry)
    except TransferError as error:
        problem = f"{error}."
    except OSError as error:
        problem = f"{cache}: {error.strerror}. The environment variable {VARIABLE} chooses another folder."
    raise InputError(f"{without_secrets(url)} cannot be downloaded: {problem}")


def without_secrets(url: str) -> str:
    """A URL for messages and reports, without the password or signed query that it may carry."""
    return re.sub(r"(?<=://)[^/?#]*@|[?#].*", "", url)


def _cached(entry: Path) -> Path | None:
    return next(entry.glob("[!.]*"), None)


def _download(url: str, expected: str | None, entry: Path) -> Path:
    entry.mkdir(parents=True, exist_ok=True)
    lock, partial = FileLock(entry.with_suffix(".lock")), entry.with_suffix(".partial")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another job that is downloading {without_secrets(url)}", file=sys.stderr)
        held = lock.acquire()
    with held:
        if file := _cached(entry):
            return file
        print(f"Downloading {without_secrets(url)} to {entry}", file=sys.stderr)
        try:
            file = entry / transfer(url, partial)
            problem = _problem(partial, expected)
            if not problem:
                partial.replace(file)
        except OSError:  # gives a full disk its space back
            discard(partial)
            raise
        discard(partial)
        if problem:
            raise TransferError(problem)
        return file


def _problem(file: Path, expected: str | None) -> str | None:
    with file.open("rb") as stream:
        head = stream.read(1024)
        os.fsync(stream.fileno())  # or a power cut could leave a named file with nothing in it
    if not head:
        return "the server sent an empty file"
    if WEB_PAGE.match(head):
        return "the server sent a web page, such as a sign-in or preview page, instead of the file"
    if expected and (found := checksum(file, expected.partition(":")[0])) != expected:
        return f"its checksum is {found} instead of {expected}"
    return None
