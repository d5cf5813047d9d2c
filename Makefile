PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
TESTS ?= tests contrib

BIN := $(VENV)/bin
CONTRIB := $(wildcard contrib/*/pyproject.toml)
# uv leaves compiling to the first import, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: $(VENV)/.base
	$(BIN)/imvc demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto $(TESTS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install --quiet uv

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml $(CONTRIB) | $(BIN)/uv
	$(BIN)/uv --quiet pip install --python $(BIN)/python --group oracle \
		--editable '.[test,lint]' $(addprefix --editable ./,$(dir $(CONTRIB)))
	touch $@
