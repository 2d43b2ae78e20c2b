"""Downloads files into the user's cache, where a file gets its name only once it is whole and checked.

A broken download resumes where it stopped. `requests` brings proxies, redirects and TLS.
"""

import hashlib
import os
import re
import sys
import threading
import time
from email.message import Message
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from tqdm import tqdm

from maxcosine.errors import InputError
from maxcosine.sources.known import Original, checksum

VARIABLE = "MAXCOSINE_CACHE"
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|!--|\?xml|html|head|body|meta|script)[\s>]", re.I)
TIMEOUT = 30.0  # seconds of silence
PAUSES = (1.0, 2.0, 4.0)  # before each retry; one that brings new bytes starts the count again
CHUNK = 1 << 16

tqdm.set_lock(threading.RLock())  # on macOS, its own would be reported as leaked when a stage exits


class TransferError(Exception):
    """The server or the network did not deliver. The message says why."""


def fetch(source: Original | str) -> Path:
    """The cached copy of a known original or of a URL, downloaded first if need be."""
    url, original = (source, None) if isinstance(source, str) else (source.url, source)
    cache = Path(os.environ.get(VARIABLE) or user_cache_path("maxcosine")).expanduser().absolute()
    entry = cache / hashlib.sha256(f"{url} {original and original.checksum}".encode()).hexdigest()[:16]
    try:
        return _cached(entry) or _fill(entry, url, original)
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


def _fill(entry: Path, url: str, original: Original | None) -> Path:
    """Download into the cache's `entry` from the first address that works, one job at a time."""
    entry.mkdir(parents=True, exist_ok=True)
    lock = FileLock(entry.with_suffix(".lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another job that is downloading {without_secrets(url)}", file=sys.stderr)
        held = lock.acquire()
    # Each address resumes its own bytes, as the two may serve different zips.
    partial, second_partial = entry.with_suffix(".partial"), entry.with_suffix(".second.partial")
    with held:
        try:
            file = _cached(entry) or _download(url, original, partial, entry)
        except TransferError as first:
            if original is None or original.second_url is None:
                raise
            print(f"That failed: {first}. There is a second address.", file=sys.stderr)
            try:
                file = _download(original.second_url, original, second_partial, entry)
            except TransferError as second:
                raise TransferError(f"{first}. Nor can {original.second_url}: {second}") from second
        _discard(partial)
        _discard(second_partial)
        return file


def _download(url: str, original: Original | None, partial: Path, entry: Path) -> Path:
    print(f"Downloading {without_secrets(url)} to {entry}", file=sys.stderr)
    try:
        name = transfer(url, partial)
        if problem := _problem(partial, original):
            _discard(partial)
            raise TransferError(problem)
        return partial.replace(entry / name)
    except OSError:  # gives a full disk its space back
        _discard(partial)
        raise


def _problem(file: Path, original: Original | None) -> str | None:
    with file.open("rb") as stream:
        os.fsync(stream.fileno())  # or a power cut could leave a named file with nothing in it
        if not (head := stream.read(1024)):
            return "the server sent an empty file"
        if WEB_PAGE.match(head):
            return "the server sent a web page, such as a sign-in or preview page, instead of the file"
        if original:
            stream.seek(0)
            found = checksum(stream, original.checksum.partition(":")[0])
            if found != original.checksum and not original.is_inside(file):
                return f"its checksum is {found} instead of {original.checksum}"
    return None


def transfer(url: str, partial: Path) -> str:
    """Fill `partial` with the file at `url`, keeping what an earlier call left there. Gives its name."""
    pauses, furthest = iter(PAUSES), _size(partial)
    while True:
        try:
            return _attempt(url, partial)
        except ValueError as error:
            raise TransferError("that address, or the proxy's, is not valid") from error
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if _size(partial) > furthest:
                pauses, furthest = iter(PAUSES), _size(partial)
            if (pause := next(pauses, None)) is None:
                raise TransferError(_first_cause(error)) from error
            print(f"{_first_cause(error)}. Trying again in {pause:g} s.", file=sys.stderr)
            time.sleep(pause)


def _discard(partial: Path) -> None:
    _version_file(partial).unlink(missing_ok=True)
    partial.unlink(missing_ok=True)


def _attempt(url: str, partial: Path) -> str:
    version = _version_file(partial).read_bytes() if _version_file(partial).exists() else b""
    start = max(_size(partial) - 1, 0) if version else 0  # a range past the last byte would be refused
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers |= {"Range": f"bytes={start}-", "If-Range": version.decode()}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        status = response.status_code
        continues = response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if status == 200:
            start = 0
            _discard(partial)
            _version_file(partial).write_bytes(_version(response))
        elif status != 206 or not continues or _version(response) not in (version, b""):
            if status in (206, 416):  # the file has changed, and the server ignores If-Range
                _discard(partial)
            may_pass = status in (206, 408, 416, 429) or status >= 500
            failure = requests.HTTPError if may_pass else TransferError
            raise failure(f"the server answered {status} {response.reason}")
        name = _name(url, response)
        _receive(response, partial, start, name)
    return name


def _receive(response: requests.Response, partial: Path, start: int, name: str) -> None:
    left = response.raw.length_remaining
    total = None if left is None else start + left
    interval = 0.2 if sys.stderr.isatty() else 30  # keeps logs short
    progress = tqdm(desc=name, initial=start, total=total, unit="B", unit_scale=True, mininterval=interval)
    with progress, partial.open("ab") as file:
        file.truncate(start)
        # Some servers label every .gz file as compressed for transport. It must stay as it is.
        for chunk in response.raw.stream(CHUNK, decode_content=not name.lower().endswith("gz")):
            progress.update(file.write(chunk))


def _version(response: requests.Response) -> bytes:
    """What tells this file from a later one at the same address. Empty if resuming is not safe."""
    if response.headers.get("Content-Encoding", "identity") != "identity":
        return b""
    tag = response.headers.get("ETag", "")
    return (tag if tag.startswith('"') else response.headers.get("Last-Modified", "")).encode()


def _name(url: str, response: requests.Response) -> str:
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    name = Path(header.get_filename() or unquote(urlsplit(url).path)).name
    return "".join(filter(str.isprintable, name)).lstrip(".") or "download"


def _version_file(partial: Path) -> Path:
    return partial.with_suffix(".version")


def _size(partial: Path) -> int:
    return partial.stat().st_size if partial.exists() else 0


def _first_cause(error: BaseException) -> str:
    """`Connection refused`, out of the layers that wrap it."""
    through = " (through the proxy)" if isinstance(error, requests.exceptions.ProxyError) else ""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"{getattr(error, 'strerror', None) or error}{through}"
