import subprocess

import pytest
from dvc.repo import Repo

from maxcosine.errors import InputError
from maxcosine.project import scaffold


def test_a_folder_keeps_its_own_files_and_ignore_rules(tmp_path):
    (tmp_path / "pairs.csv").write_text("mine")
    (tmp_path / ".gitignore").write_text("*.secret")
    scaffold.create(tmp_path)
    assert (tmp_path / "pairs.csv").read_text() == "mine"
    assert {"*.secret", "/data/*"} <= set((tmp_path / ".gitignore").read_text().splitlines())
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b"?? pairs.csv\n"


def test_nothing_is_written_over_an_existing_file(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"already holds params\.yaml"):
        scaffold.create(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["params.yaml"]


def test_without_git_dvc_still_opens_the_project(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    scaffold.create(tmp_path)
    with Repo(str(tmp_path)) as repo:
        assert repo.config["core"]["no_scm"]
    assert "no_scm" not in (tmp_path / ".dvc/config").read_text()


def test_an_update_renews_the_code_and_keeps_the_settings(tmp_path):
    scaffold.create(tmp_path)
    original = (tmp_path / "stages/train.py").read_text()
    for name in ("stages/train.py", "params.yaml", ".dvc/config", "profiles/slurm/config.yaml"):
        (tmp_path / name).write_text("# edited")
    with pytest.raises(InputError, match="Commit them first"):
        scaffold.update(tmp_path)

    subprocess.run(["git", "add", "."], cwd=tmp_path, check=True)
    subprocess.run(["git", "commit", "--quiet", "--message", "Edit"], cwd=tmp_path, check=True)
    assert list(map(str, scaffold.update(tmp_path))) == ["stages/train.py"]
    assert (tmp_path / "stages/train.py").read_text() == original
    for name in ("params.yaml", ".dvc/config", "profiles/slurm/config.yaml"):
        assert (tmp_path / name).read_text() == "# edited"


def test_only_a_project_is_updated(tmp_path):
    with pytest.raises(InputError, match="not a maxcosine project"):
        scaffold.update(tmp_path)
