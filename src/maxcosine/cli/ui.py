"""`maxcosine ui`: MLflow's web interface on loopback."""

import os
import socket
import sys
from typing import Annotated

import typer

from maxcosine.cli.terminal import printable
from maxcosine.errors import InputError

HOST = "127.0.0.1"


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5000,
) -> None:
    """Serve MLflow's interface on this machine only, and print the address of each experiment's results."""
    from maxcosine.config.params import FILE, Params
    from maxcosine.tracking.database import connect, tracking_uri
    from maxcosine.tracking.view import results_pages

    own, uri = Params.load().name if FILE.exists() else None, tracking_uri()
    remote = uri.startswith(("http://", "https://"))
    if not remote:
        _check_free(port)
    with connect(uri) as client:
        pages = results_pages(client, uri if remote else f"http://{HOST}:{port}")
    if not pages:
        raise InputError("MLflow has no results yet. Run the pipeline, or `maxcosine track reports/NAME`.")
    for name in sorted(pages, key=lambda name: name != own):
        print(f"Open {pages[name]} for {printable(name)}", flush=True)
    if remote:
        return

    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # those workers take most of the memory
        "MLFLOW_MODEL_CATALOG_URI": "",  # a price list of language models that it would download
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, where other users could read a password in it
    }
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--uvicorn-opts", "--no-access-log"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)


def _check_free(port: int) -> None:
    """Before any address is printed, since it would lead to whatever holds the port."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {cause}. Choose another with --port.") from None
