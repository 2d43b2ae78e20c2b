# make run [PRESET=NAME]   build the report for params.yaml, or for a preset
# make test                run the tests
# make ui                  open MLflow on loopback
# make lint                check style and types
#
# The first call installs into VENV, with PYTHON if that is set, or else the newest supported Python on PATH.

VENV ?= .venv

export PATH := $(abspath $(VENV))/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true

INSTALLED := $(VENV)/.installed

.PHONY: run test ui lint install

run: install
	$(if $(PRESET),"$(VENV)/bin/maxcosine" preset "$$PRESET")
	"$(VENV)/bin/maxcosine" repair
	"$(VENV)/bin/dvc" repro

test: install
	OMP_NUM_THREADS=1 "$(VENV)/bin/python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

ui: install
	"$(VENV)/bin/maxcosine" ui

lint: install
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"

# An unpacked archive has no git, and DVC must be told so.
install: $(INSTALLED)
	@test -e .git || git ls-files --error-unmatch dvc.yaml >/dev/null 2>&1 \
		|| "$(VENV)/bin/dvc" config --local core.no_scm true

$(INSTALLED): pyproject.toml constraints.txt $(VENV)/bin/python
	@sh scripts/make_venv.sh "$(VENV)" "$(PYTHON)"
	"$(VENV)/bin/python" -m pip install --constraint constraints.txt --editable ".[dev]"
	touch "$@"

# When the environment's Python has gone, as after an upgrade of the system, install again.
$(VENV)/bin/python:
