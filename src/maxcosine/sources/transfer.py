"""One file over HTTP, resumed where it broke off. `requests` brings proxies, redirects and TLS."""

import sys
import threading
import time
from email.message import Message
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from tqdm import tqdm

TIMEOUT = 30.0  # seconds of silence
PAUSES = (1.0, 2.0, 4.0)  # before each retry; one that brings new bytes starts the count again
CHUNK = 1 << 16

tqdm.set_lock(threading.RLock())  # on macOS, its own would be reported as leaked when a stage exits


class TransferError(Exception):
    """The server or the network did not deliver. The message says why."""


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


def discard(partial: Path) -> None:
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
            discard(partial)
            _version_file(partial).write_bytes(_version(response))
        elif status != 206 or not continues or _version(response) not in (version, b""):
            if status in (206, 416):  # the file has changed, and the server ignores If-Range
                discard(partial)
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
