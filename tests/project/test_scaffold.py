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


@pytest.mark.parametrize("own", [None, "README.md", "readme.rst"])
def test_a_project_gets_a_readme_in_git_unless_it_has_its_own(tmp_path, own):
    if own:
        (tmp_path / own).write_text("mine")
    scaffold.create(tmp_path)
    [readme] = [file for file in tmp_path.iterdir() if file.stem.lower() == "readme"]
    assert readme.read_text() == ("mine" if own else scaffold.README.read_text())
    untracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=tmp_path)
    assert untracked.decode().split() == ([own] if own else [])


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


def test_a_checkout_with_windows_line_ends_keeps_the_bytes_of_code_and_records(tmp_path):
    project, clone = tmp_path / "project", tmp_path / "clone"
    scaffold.create(project)
    (project / "reports/mine").mkdir(parents=True)
    added = {"reports/mine/run.json": b"{\n}\n", "reports/mine/results.csv": b"a\r\n", "run.sh": b"ls\n"}
    for name, content in (added | {"notes.txt": b"mine\n"}).items():
        (project / name).write_bytes(content)
    for command in (["add", "."], ["commit", "--message", "Add"], ["clone", ".", clone]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *command], cwd=project, check=True)
    assert (clone / "notes.txt").read_bytes() == b"mine\r\n"
    assert {name: (clone / name).read_bytes() for name in added} == added
    assert scaffold.code_in(clone) == scaffold.release()
