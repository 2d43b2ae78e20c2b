import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_measures_each_stage_on_generated_files_and_removes_them(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "scripts/time_full_size.py", "--scale", "0.001", "--json"]
    output = subprocess.check_output(command, cwd=ROOT)
    costs = json.loads(output)["stages"]
    assert [cost["stage"].split()[0] for cost in costs] == ["prepare", "embed", "embed", "match", "match"]
    assert all(10 < cost["peak_megabytes"] < 1000 for cost in costs)
    assert not list(tmp_path.iterdir())
