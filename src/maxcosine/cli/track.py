"""`maxcosine track`: the track stage's work at any time, or the same for a report's records."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    reports: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Report folders, such as reports/NAME, to log in place of the project's results."
        ),
    ] = None,
) -> None:
    """Log this project's results in MLflow. Rebuilds a deleted database, and adds nothing twice."""
    from maxcosine.config.params import Params
    from maxcosine.tracking.update import track, track_report

    for folder in reports or ():
        track_report(folder)
    if not reports:
        track(Params.load().paths)
