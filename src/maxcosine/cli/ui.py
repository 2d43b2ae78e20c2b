"""`maxcosine ui`: MLflow's web interface on loopback."""

import os
import sys
from typing import Annotated

import typer

from maxcosine.errors import InputError

HOST = "127.0.0.1"


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5000,
) -> None:
    """Serve MLflow's interface on this machine only, and print the address of the results."""
    from maxcosine.config.params import Params
    from maxcosine.tracking.experiment import results_page
    from maxcosine.tracking.store import connect, tracking_uri

    name, uri = Params.load().name, tracking_uri()
    with connect(uri) as client:
        experiment = client.get_experiment_by_name(name)
    if experiment is None or experiment.lifecycle_stage != "active":
        raise InputError(f"MLflow has no experiment {name}. Run the pipeline, or `maxcosine track`.")
    if uri.startswith(("http://", "https://")):
        print(f"MLFLOW_TRACKING_URI names a server. Open {results_page(uri, experiment.experiment_id)}")
        return

    print(f"Open {results_page(f'http://{HOST}:{port}', experiment.experiment_id)}", flush=True)
    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # those workers take most of the memory
        "MLFLOW_MODEL_CATALOG_URI": "",  # a price list of language models that it would download
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, where other users could read a password in it
    }
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--uvicorn-opts", "--no-access-log"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)
