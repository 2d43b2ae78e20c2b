import errno
import sys

import pytest

from maxcosine.errors import InputError
from maxcosine.project.stage import run


@pytest.fixture(autouse=True)
def params_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["stage"])
    file = tmp_path / "params.yaml"
    file.write_text("name: one\ngrid: {variants: [base]}\n")
    return file


@pytest.mark.parametrize(
    "error", [InputError("pairs.csv is empty"), OSError(errno.ENOSPC, "No space left on device", "data/x")]
)
def test_bad_input_and_a_full_disk_end_in_a_message(error):
    def stage(params):
        raise error

    with pytest.raises(SystemExit) as stopped:
        run(stage)
    assert stopped.value.code.startswith(f"error: {error}")


def test_a_comment_may_change_during_a_stage_but_a_value_may_not(params_file):
    run(lambda params: params_file.write_text(params_file.read_text() + "# a note\n"))
    with pytest.raises(SystemExit, match=r"params\.yaml changed"):
        run(lambda params: params_file.write_text(params_file.read_text().replace("one", "two")))
