PYTHON ?= python3
BIN := .venv/bin
# The release of PyTorch that the tests run against.
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: .venv/.base
	$(BIN)/imvc demo

test: .venv/.test
	$(BIN)/pytest -n auto tests contrib

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml $(wildcard contrib/*/pyproject.toml) | $(BIN)/python
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[test,lint]'
	$(BIN)/pip install --quiet --no-deps $(addprefix --editable ./,$(dir $(wildcard contrib/*/pyproject.toml)))
	touch $@
