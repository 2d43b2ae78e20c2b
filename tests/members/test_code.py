"""Which code is in a member's key."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from maxcosine.config.catalog import use_project
from maxcosine.edits import syntax
from maxcosine.errors import InputError
from maxcosine.members import code
from maxcosine.members.numerics import numerics

MINE = "from maxcosine.models.plus import Plus\n\n\nclass Mine(Plus):\n    pass\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the library, two models of the user's, and a package of helpers. Gives a way to edit them."""
    shutil.copytree(code.LIBRARY, tmp_path / "src/maxcosine")
    monkeypatch.chdir(tmp_path)

    def append(name, text="\nEDITED = 1\n"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("a") as file:
            file.write(text)

    for name in "mine.py", "other.py", "_helpers/__init__.py", "_helpers/deep/scale.py":
        append(f"models/{name}", MINE)
    use_project(tmp_path)
    yield append
    monkeypatch.undo()
    use_project(Path())


def in_key(model):
    return numerics(model, Path("src/maxcosine"))


def changed_by(project, *edit):
    models = "base", "plus", "plus-learned", "mine"
    before = list(map(in_key, models))
    project(*edit)
    return {model for model, digest in zip(models, before, strict=True) if in_key(model) != digest}


def test_no_edit_outside_training_and_models_changes_a_key(project, tmp_path):
    before = in_key("base"), in_key("mine")
    files = [f for f in Path("src").rglob("*.py") if not {"training", "models"} & set(f.parts[-3:])]
    for file in [*files, "stages/train.py", "models/README.md", "models/_helpers/__pycache__/x.pyc"]:
        project(file)
    assert len(files) > 80 and (in_key("base"), in_key("mine")) == before


@pytest.mark.parametrize(
    ("file", "models"),
    [
        ("src/maxcosine/training/stopping.py", {"base", "plus", "plus-learned", "mine"}),
        ("src/maxcosine/training/a_new_file.py", {"base", "plus", "plus-learned", "mine"}),
        ("src/maxcosine/models/kernels/gpu.py", {"base", "plus", "plus-learned", "mine"}),
        ("src/maxcosine/models/plus.py", {"plus", "plus-learned", "mine"}),
        ("src/maxcosine/models/plus_learned.py", {"plus-learned"}),
        ("src/maxcosine/models/esim.py", set()),
        ("models/mine.py", {"mine"}),
        ("models/other.py", set()),
        ("models/_helpers/deep/scale.py", {"mine"}),
        ("models/_table.txt", {"mine"}),
    ],
)
def test_an_edit_changes_the_keys_of_the_models_that_run_it(project, file, models):
    assert changed_by(project, file) == models


def test_a_users_model_takes_in_the_models_of_theirs_that_it_extends(project):
    project("models/mine.py", "from .other import Mine as Other\nfrom models._helpers.deep import scale\n")
    assert changed_by(project, "models/other.py") == {"mine"}


@pytest.mark.parametrize(
    "line",
    [
        "import helpers",
        "from tools.scale import factor",
        "def later():\n    from maxcosine.vectors.matching import match",
        "from maxcosine import storage",
        "def later():\n    import mylib.deep.scale",
    ],
)
@pytest.mark.parametrize("file", ["mine.py", "_helpers/deep/scale.py"])
def test_a_model_that_imports_other_code_of_the_project_is_refused(project, file, line):
    project("helpers.py"), project("tools/scale.py"), project("src/mylib/deep/scale.py")
    project(f"models/{file}", line)
    with pytest.raises(InputError, match=rf"{file} imports .+ outside its key.+models/_helpers\.py"):
        in_key("mine")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("__import__('helpers')", "helpers.py, which is outside its key"),
        ("import absent_package", "mine.py, line 6: ModuleNotFoundError"),
    ],
)
def test_the_check_imports_a_model_to_see_what_it_runs(project, tmp_path, line, said):
    project("helpers.py"), project("models/mine.py", line)
    script = (
        "import pathlib; from maxcosine.config.catalog import use_project; use_project(pathlib.Path());"
        "from maxcosine.members.code import check_own_model as check; check('other'); check('mine')"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert said in done.stderr.splitlines()[-1] and "InputError" in done.stderr.splitlines()[-1]


def test_only_a_change_of_meaning_changes_the_syntax():
    def of(text):
        return syntax(ast.parse(text))

    assert of("def f(x):\n  return x + 0") == of('def f(x):  # f\n    """Doc."""\n    return (x\n + 0)')
    texts = ["x = 0", "x = 1", "x = 0.0", "x = False", "x = None", "x = ''", "x = '0'", "x = []", "x = ()"]
    texts += ["y = 0", "x[1:]", "x[:1]", "f'{x}'", "f'{x!r}'", "{**x}", "{y: x}", "from . import x"]
    assert len({str(of(text)) for text in texts}) == len(texts)
