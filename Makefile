PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
TESTS ?= tests contrib

BIN := $(VENV)/bin
# The linters hold NumPy back, and the tests should not.
LINT := $(VENV)-lint
CONTRIB := $(wildcard contrib/*/pyproject.toml)
# uv leaves compiling to the first import, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: $(VENV)/.base
	$(BIN)/imvc demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto $(TESTS)

lint: $(LINT)/.installed
	$(LINT)/bin/ruff check .
	$(LINT)/bin/ruff format --check .
	$(LINT)/bin/mypy
	$(LINT)/bin/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install --quiet uv

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml $(CONTRIB) | $(BIN)/uv
	$(BIN)/uv --quiet pip install --python $(BIN)/python --group oracle \
		--editable '.[test]' $(addprefix --editable ./,$(dir $(CONTRIB)))
	touch $@

$(LINT)/.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv --quiet venv --allow-existing --python $(BIN)/python $(LINT)
	$(BIN)/uv --quiet pip install --python $(LINT)/bin/python --editable '.[test,lint]'
	touch $@
