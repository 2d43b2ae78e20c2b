import json
import os
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo
from dvc.schema import COMPILED_LOCKFILE_SCHEMA

from maxcosine.errors import InputError
from maxcosine.project import repair

ENTRY = (
    "  {0}:\n    cmd: run {0}\n    outs:\n    - path: {0}\n      hash: md5\n      md5: 0a1b\n      size: 1\n"
)
LOCK = "schema: '2.0'\nstages:\n" + "".join(map(ENTRY.format, "abc"))


def test_a_lock_file_cut_at_any_byte_becomes_valid_and_loses_at_most_one_whole_entry():
    for length in range(len(LOCK) + 1):
        mended = repair.without_last_entry(LOCK[:length].encode())
        kept = COMPILED_LOCKFILE_SCHEMA(yaml.safe_load(mended))["stages"]
        whole = [name for name in "abc" if ENTRY.format(name) in LOCK[:length]]
        assert list(kept) in (whole, whole[:-1]), length


def test_a_merge_conflict_is_left_for_its_owner_and_a_living_process_keeps_its_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Repo.init(no_scm=True).close()
    Path("dvc.yaml").write_text("stages: {a: {cmd: run a, outs: [a]}}")
    conflict = LOCK + f"<<<<<<< ours\n{ENTRY.format('d')}=======\n>>>>>>> theirs\n"
    Path("dvc.lock").write_text(conflict)
    repair.BUSY_PATHS.write_text(json.dumps({"write": {"b": {"pid": os.getpid(), "cmd": "dvc"}}}))
    with pytest.raises(InputError, match=r"dvc\.lock"):
        repair.repaired_status()
    assert Path("dvc.lock").read_text() == conflict
    assert repair.BUSY_PATHS.exists()


@pytest.mark.parametrize("hardlink", [True, False])
def test_dvc_can_take_either_kind_of_lock_after_a_repair(tmp_path, monkeypatch, hardlink):
    monkeypatch.chdir(tmp_path)
    with Repo.init(no_scm=True) as repo, repo.config.edit("local") as config:
        config["core"]["hardlink_lock"] = hardlink
    Path("dvc.yaml").write_text("stages: {a: {cmd: echo done > a, outs: [a]}}")
    repair.BUSY_PATHS.write_text('{"write": {"a"')
    assert list(repair.repaired_status()) == ["a"]
    with Repo() as repo:
        repo.reproduce()
    assert Path("a").read_text() == "done\n"


def test_a_killed_jobs_scratch_file_is_deleted_and_a_living_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Repo.init(no_scm=True).close()
    (folder := Path("store/base/checkpoints")).mkdir(parents=True)
    for name in ".living.partial", ".killed.partial", "old.safetensors":
        (folder / name).touch()
        if "living" not in name:
            os.utime(folder / name, (0, 0))
    repair.repaired_status()
    assert {file.name for file in folder.iterdir()} == {".living.partial", "old.safetensors"}
