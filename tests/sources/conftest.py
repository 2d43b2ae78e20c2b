"""Web servers on loopback, and a guarantee that no test here asks any other host."""

import hashlib
import os
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import pytest

from maxcosine.sources import downloads
from maxcosine.sources.known import ORIGINALS


class Handler(BaseHTTPRequestHandler):
    """Serves `server.body` with ranges, except for what the next of `server.faults` says."""

    def do_GET(self):
        server = self.server
        server.requests.append({"path": self.path, **self.headers})
        fault = server.faults.pop(0) if server.faults else {}
        body, status = server.body, 200
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"', **server.headers}
        current = self.headers["If-Range"] in (headers["ETag"], headers.get("Last-Modified"))
        if self.headers["Range"] and server.ranges and (current or not server.checks_version):
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            body, status = body[start:], 206 if start < len(body) else 416
        self.send_response(fault.get("status", status))
        for name, value in {**headers, "Content-Length": len(body), **fault.get("headers", {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if "stall" in fault:
            fault["stall"].wait(20)
        server.body = fault.get("then", server.body)
        self.wfile.write(body[: fault.get("drop_after")])

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    ranges = checks_version = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.body, self.headers, self.faults, self.requests = Random(0).randbytes(300_000), {}, [], []
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/vectors.bin"

    def handle_error(self, *_):  # clients hang up on purpose
        pass


def serve():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


server = pytest.fixture(serve, name="server")
second = pytest.fixture(serve, name="second")
proxy = pytest.fixture(serve, name="proxy")


@pytest.fixture
def unreachable():
    """The address of a port that we hold and do not listen on."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{port.getsockname()[1]}"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch, unreachable):
    for name, original in ORIGINALS.items():
        file = original.url.rpartition("/")[2]
        second = original.second_url and f"{unreachable}/second/{file}"
        monkeypatch.setitem(
            ORIGINALS, name, replace(original, url=f"{unreachable}/{file}", second_url=second)
        )
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    monkeypatch.setattr(downloads, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("MAXCOSINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
