# Each target sets up what it needs in .venv. Choose the interpreter with `make PYTHON=python3.13`.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint wheel bench

demo: .venv/has-pared
	$(BIN)/pared demo --force

test: .venv/has-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds it, and tries it in an environment of its own.
wheel:
	rm -rf dist
	$(PYTHON) -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .
	$(PYTHON) .ci/installed.py dist/*.whl --constraint constraints.txt

# For some workloads only: make bench WORKLOADS="'knn-*' 'pca-*'"
bench: .venv/has-bench .venv-legacy/has-peers
	$(BIN)/python -m benchmarks $(WORKLOADS)

# Two peers need an older scikit-learn than pared does.
.venv-legacy/has-peers: benchmarks/legacy-requirements.txt
	$(PYTHON) -m venv .venv-legacy
	.venv-legacy/bin/python $(INSTALL) --requirement $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-pared: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --constraint constraints.txt --editable .
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --constraint constraints.txt --editable '.[$*]'
	touch $@
