"""Say how long the members that a large grid still lacks will take to train."""

from pathlib import Path

from maxcosine.config.params import Params
from maxcosine.members.forecast import forecast, is_long
from maxcosine.project.stage import run


def main(params: Params) -> None:
    if is_long(params):
        print(f"note: {forecast([Path()])}")
    params.paths.forecast.write_text("The forecast is in the output of its stage.\n")


if __name__ == "__main__":
    run(main)
