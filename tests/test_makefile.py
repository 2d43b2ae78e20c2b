"""`make` finds a Python and sets up its environment. The interpreters are fakes that install nothing."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
TOOLS = ("make", "sh", "sort", "head", "cut", "rm", "ls", "touch", "mkdir", "ln")
FAKE = """#!/bin/sh
case "$1 $2" in
"-m venv") mkdir -p "$3/bin" && touch "$3/pyvenv.cfg" && ln -s "$0" "$3/bin/python" ;;
"-m pip") echo {version} >> installs; exit {pip_status} ;;
*) exec "{python}" -ISc "import sys; sys.version_info = {numbers}
sys.modules.update({modules})
$2" ;;
esac
"""


class Checkout:
    def __init__(self, folder):
        self.root, self.venv = folder / "my checkout", folder / "my checkout" / ".venv"
        self.path = [folder / "first bin", folder / "second", folder / "tools"]
        for each in (self.root / "scripts", self.root / ".git", *self.path):
            each.mkdir(parents=True)
        for name in ("Makefile", "pyproject.toml", "constraints.txt", "scripts/make_venv.sh"):
            shutil.copyfile(ROOT / name, self.root / name)
        for tool in TOOLS:
            (self.path[-1] / tool).symlink_to(shutil.which(tool))

    def program(self, file, text):
        file.write_text(text)
        file.chmod(0o755)
        return file

    def python(self, name, version, place=0, lacks=None, pip_status=0):
        modules = ", ".join(f"{each}={None if each == lacks else 'sys'}" for each in ("pip", "ensurepip"))
        facts = {"numbers": tuple(map(int, version.split("."))), "modules": modules, "python": sys.executable}
        return self.program(
            self.path[place] / name, FAKE.format(version=version, pip_status=pip_status, **facts)
        )

    def environment(self, python):
        subprocess.run([python, "-m", "venv", self.venv], check=True)
        (self.venv / "bin" / python.name).symlink_to(python)
        (self.venv / "lib").mkdir()
        return self.venv / "lib"

    def make(self, *arguments):
        path = {"PATH": ":".join(map(str, self.path))}
        command = ["make", *(arguments or ["install"])]
        return subprocess.run(command, cwd=self.root, env=path, capture_output=True, text=True)

    @property
    def installs(self):
        log = self.root / "installs"
        return log.read_text().split() if log.exists() else []


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_the_newest_python_that_is_supported_and_runs_is_used_once(checkout):
    checkout.python("python3", "3.14")
    checkout.python("python3.11", "3.11")
    checkout.python("python3.13", "3.13", lacks="ensurepip")  # as on Debian without python3-venv
    checkout.program(checkout.path[0] / "python3.12", "#!/bin/sh\necho 'pyenv: not found' >&2; exit 127")
    checkout.python("python3.12", "3.12", place=1)
    assert [checkout.make().stderr for _ in range(2)] == ["", ""]
    assert checkout.installs == ["3.12"]


def test_a_python_counts_by_its_version_and_not_by_its_name(checkout):
    checkout.python("python3.11", "3.11")
    checkout.python("python", "3.13", place=1)
    checkout.make()
    assert checkout.installs == ["3.13"]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_make_accepts_the_versions_that_pip_will_and_otherwise_says_how_to_get_one(checkout, version):
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    checkout.python("python3", version)
    done = checkout.make()
    if version in SpecifierSet(required):
        assert (done.returncode, checkout.installs) == (0, [version])
    else:
        assert done.returncode and "3.11 to 3.13" in done.stderr and "python.org" in done.stderr
        assert not checkout.venv.exists()


def test_a_chosen_python_is_used_in_place_of_one_whose_install_failed(checkout):
    checkout.python("python3.13", "3.13", pip_status=1)
    checkout.python("python3", "3.11")
    assert checkout.make().returncode
    (checkout.venv / "bin" / "python3").symlink_to("python")  # make puts this folder first on PATH
    assert "PYTHON=python2 is not" in checkout.make("install", "PYTHON=python2").stderr
    assert checkout.make("install", "PYTHON=python3").returncode == 0
    assert checkout.installs == ["3.13", "3.11"]


@pytest.mark.parametrize("fault", ["unsupported", "no pip", "removed"])
def test_an_unusable_environment_is_replaced(checkout, fault):
    version = "3.14" if fault == "unsupported" else "3.13"
    old = checkout.python("python3.13", version, lacks="pip" if fault == "no pip" else None)
    packages = checkout.environment(old.rename(checkout.root / old.name))
    (notes := checkout.venv / "notes.txt").touch()
    if fault == "removed":
        (checkout.venv / ".installed").touch()
        (checkout.root / old.name).unlink()
    checkout.python("python3", "3.12")
    assert checkout.make().returncode == 0
    assert (checkout.installs, packages.exists(), notes.exists()) == (["3.12"], False, True)


def test_an_interrupted_install_keeps_what_it_has(checkout):
    packages = checkout.environment(checkout.python("python3.11", "3.11"))
    checkout.python("python3.13", "3.13")
    checkout.make()
    assert (checkout.installs, packages.exists()) == (["3.11"], True)


def test_a_folder_that_is_no_environment_is_left_alone(checkout):
    checkout.python("python3", "3.12")
    (work := checkout.root / "work" / "lib").mkdir(parents=True)
    assert "work is not a virtual environment" in checkout.make("install", "VENV=work").stderr
    assert list(work.parent.iterdir()) == [work]


def test_run_repairs_before_it_reproduces(checkout):
    checkout.environment(checkout.python("python3", "3.12"))
    for name in ("maxcosine", "dvc"):
        checkout.program(checkout.venv / "bin" / name, f'#!/bin/sh\necho {name} "$@" >> calls')
    checkout.make("run", "PRESET=laptop")
    calls = (checkout.root / "calls").read_text().splitlines()
    assert calls == ["maxcosine preset laptop", "maxcosine repair", "dvc repro"]
