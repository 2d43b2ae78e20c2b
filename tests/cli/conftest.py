import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from maxcosine.cli import main


@pytest.fixture
def maxcosine(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in a new folder that holds a tiny export named `model`."""
    shutil.copytree(Path(__file__).parents[1] / "export" / "format1" / "model", tmp_path / "model")
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["maxcosine", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(failure=ending.value.code, out=out, err=err)

    return run
