import re
from pathlib import Path

import pytest
import yaml

from maxcosine.errors import InputError
from maxcosine.project import scaffold, upgrade

CHECKOUT = Path(__file__).parents[2]
PARAMS = "name: mine  # kept\ncorpus:\n  seed: 1\ngrid: {variants: [base]}\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def everything(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_code_with_no_base_to_merge_from_is_set_aside_whole(tmp_path, released):
    old = released("64d8829", tmp_path)
    own = {"models/mine.py": b"1", "profiles/slurm/config.yaml": b"2", "old-code-1/dvc.yaml": b"3"}
    write(old, own | {"stages/mine.py": b"4", "params.yaml": PARAMS.encode()})
    edit(old / "src/maxcosine/training/trainer.py", "import torch", "import torch  # mine")
    before = scaffold.code_in(old)

    assert upgrade.update(old)[1] == old / "old-code-2"
    assert scaffold.code_in(old / "old-code-2") == before and scaffold.code_in(old) == scaffold.release()
    assert all((old / name).read_bytes() == content for name, content in own.items())
    assert (old / "params.yaml").read_text() == PARAMS.replace("1\n", "1\n  label_names: own\n")
    assert upgrade.update(old) == ([], None)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_update_leaves_this_release_and_the_users_files_and_nothing_else(tmp_path, released, line_end):
    old, own = released("5a65509", tmp_path), {"stages/mine.py": b"1", "src/maxcosine/training/mine.py": b"2"}
    write(old, {name: text.replace(b"\n", line_end) for name, text in scaffold.code_in(old).items()} | own)
    assert upgrade.update(old)[1] is None
    assert scaffold.code_in(old) == scaffold.release() | own


def test_the_stage_of_the_architecture_page_survives(tmp_path, released):
    page = (CHECKOUT / "docs/architecture.md").read_text().partition("## Adding a stage")[2]
    stage, rule = (re.findall(rf"```{kind}\n(.+?)```", page, re.DOTALL)[0] for kind in ("yaml", "snakemake"))
    old, new = released("5a65509", tmp_path), tmp_path / "new"
    scaffold.create(new)
    for project in (old, new):
        edit(project / "dvc.yaml", "\nmetrics:", f"\n{stage}\nmetrics:")
        edit(project / "Snakefile", "project.put_times", f"{rule}\n\nproject.put_times")
        edit(project / "Snakefile", '/track.json"', '/track.json", f"{DATA}/mistakes.csv"')
    upgrade.update(old)
    assert scaffold.code_in(old) == scaffold.code_in(new)
    assert "mistakes" in yaml.safe_load((old / "dvc.yaml").read_text())["stages"]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("src/maxcosine/members/adopt.py", "import shutil"),
        ("src/maxcosine/members/record.py", "FORMAT = 3"),
    ],
)
def test_an_edit_that_cannot_be_merged_is_shown_and_nothing_changes(name, line, tmp_path, released):
    old = released("5a65509", tmp_path)
    edit(old / name, line, f"{line}  # mine")
    before = everything(tmp_path)
    with pytest.raises(upgrade.Conflicts, match=name) as refused:
        upgrade.update(old)
    assert f"-{line}\n+{line}  # mine\n" in refused.value.shown
    assert everything(tmp_path) == before


def test_each_update_leaves_the_base_for_the_next(tmp_path, monkeypatch):
    scaffold.create(tmp_path)
    (tmp_path / "params.yaml").write_text(PARAMS)
    code = scaffold.release()
    write(tmp_path, {"stages/train.py": code["stages/train.py"] + b"# mine\n"})
    for version in (b"# second\n", b"# third\n"):
        later = code | {
            "stages/train.py": version + code["stages/train.py"],
            f"stages/{len(version)}.py": b"",
        }
        monkeypatch.setattr(scaffold, "release", later.copy)
        upgrade.update(tmp_path)
        assert scaffold.code_in(tmp_path) == later | {
            "stages/train.py": later["stages/train.py"] + b"# mine\n"
        }
    assert (tmp_path / "params.yaml").read_text() == PARAMS


def test_only_a_project_is_updated(tmp_path):
    with pytest.raises(InputError, match="not a maxcosine project"):
        upgrade.update(tmp_path)
