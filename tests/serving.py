"""Runs one of the project's servers on a free loopback port for the length of a `with` block."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

import requests

SECONDS_TO_START = 180


@contextmanager
def server(command, folder):
    """Yields the server's address and what it printed while it started."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with tempfile.NamedTemporaryFile("a+") as log:
        process = subprocess.Popen([*command, "--port", str(port)], cwd=folder, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not (ready := _answers(address)) and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.3)
            log.seek(0)
            output = log.read()
            assert ready, output
            yield address, output
        finally:
            process.terminate()
            process.wait()


def _answers(address):
    try:
        return requests.get(f"{address}/health", timeout=60).status_code < 500
    except requests.ConnectionError:
        return False
