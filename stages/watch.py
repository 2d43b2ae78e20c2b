"""Note which of the user's own input files have changed."""

from maxcosine.project.stage import run
from maxcosine.sources import watch

if __name__ == "__main__":
    run(watch.write)
