import re
import subprocess
from pathlib import Path

import pytest
import yaml

from maxcosine.config.catalog import own_models
from maxcosine.errors import InputError
from maxcosine.project import scaffold, upgrade

CHECKOUT = Path(__file__).parents[2]
RELEASES = ("168f61e", "64d8829")
CATALOG = "src/maxcosine/config/catalog.py"
PARAMS = "name: mine  # kept\ncorpus:\n  seed: 1\ngrid: {variants: [base]}\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def earlier(release, folder, line_end=b"\n"):
    """The code of a project that this release made, with no git."""
    code = scaffold.unpacked(scaffold.EARLIER / f"{release}.tar.xz")
    write(folder, {name: content.replace(b"\n", line_end) for name, content in code.items()})
    (folder / "params.yaml").write_text(PARAMS)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def everything(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("release", RELEASES)
def test_the_stored_code_of_a_release_is_that_of_its_commit(release, tmp_path):
    command = ["git", "archive", "--output", tmp_path / "code.tar", release, *scaffold.CODE]
    if subprocess.run(command, cwd=CHECKOUT).returncode:
        pytest.skip("this copy lacks git's history")
    assert scaffold.unpacked(scaffold.EARLIER / f"{release}.tar.xz") == scaffold.unpacked(command[3])


@pytest.mark.parametrize(("release", "line_end"), [(RELEASES[0], b"\n"), (RELEASES[1], b"\r\n")])
def test_an_update_leaves_this_release_and_the_users_files_and_nothing_else(release, line_end, tmp_path):
    earlier(release, tmp_path, line_end)
    presets = "src/maxcosine/project/presets" if release == RELEASES[0] else "src/maxcosine/config/presets"
    own = {"stages/mine.py": b"1", "src/maxcosine/training/mine.py": b"2"}
    write(tmp_path, own | {f"{presets}/mine.yaml": b"3", "profiles/slurm/config.yaml": b"4"})
    edit(
        tmp_path / CATALOG,
        '    "esim":',
        '    "wide": Entry("Wide", "esim.ESIM", space="both"),\n    "esim":',
    )
    with (tmp_path / CATALOG).open("a") as catalog:
        catalog.write('\nMODELS["mine"] = Entry(\n    "Mine", "maxcosine.MaxCosine", {"bi_way": True}\n)\n')

    upgrade.update(tmp_path)
    assert scaffold.code_in(tmp_path) == scaffold.release() | own | {
        "src/maxcosine/config/presets/mine.yaml": b"3"
    }
    assert (tmp_path / "profiles/slurm/config.yaml").read_text() == "4"
    models = {name: (each.title, each.options, each.space) for name, each in own_models(tmp_path).items()}
    assert models == {"mine": ("Mine", {"bi_way": True}, "single"), "wide": ("Wide", {}, "both")}
    assert (tmp_path / "params.yaml").read_text() == PARAMS.replace("1\n", "1\n  label_names: own\n")
    assert upgrade.update(tmp_path) == []


def test_the_stage_of_the_architecture_page_survives(tmp_path):
    page = (CHECKOUT / "docs/architecture.md").read_text().partition("## Adding a stage")[2]
    stage, rule = (re.findall(rf"```{kind}\n(.+?)```", page, re.DOTALL)[0] for kind in ("yaml", "snakemake"))
    old, new = tmp_path / "old", tmp_path / "new"
    earlier(RELEASES[1], old)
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
        ("src/maxcosine/training/trainer.py", "import torch"),
        ("src/maxcosine/project/scaffold.py", 'IGNORE_FILES = (".gitignore", ".dvcignore")'),
    ],
)
def test_an_edit_that_cannot_be_merged_is_shown_and_nothing_changes(name, line, tmp_path):
    earlier(RELEASES[1], tmp_path)
    edit(tmp_path / name, line, f"{line}  # mine")
    before = everything(tmp_path)
    with pytest.raises(upgrade.Conflicts, match=name) as refused:
        upgrade.update(tmp_path)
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
