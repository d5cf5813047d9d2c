PYTHON ?= python3
VENV ?= .venv
TESTS ?= tests contrib
# The release of PyTorch that the tests run against. If empty, the tests that need it are skipped.
TORCH ?= torch==2.13.0

BIN := $(VENV)/bin
CONTRIB := $(wildcard contrib/*/pyproject.toml)
UV := $(BIN)/uv --quiet
# uv looks for wheels where pip has been told to.
UV_INSTALL := $(UV) pip install --python $(BIN)/python $(addprefix --find-links ,$(PIP_FIND_LINKS))
# uv leaves compiling to the first import, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest lint

demo: $(VENV)/.base
	$(BIN)/imvc demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto $(TESTS)

# Each dependency but PyTorch is at exactly its lower bound in pyproject.toml.
test-lowest:
	$(MAKE) test VENV=.venv-lowest PINS=.venv-lowest/lowest.txt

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

# Without --no-deps, a bound that another package rules out would be raised in silence.
$(VENV)/lowest.txt: pyproject.toml | $(BIN)/uv
	rm -f $@
	$(UV) pip compile --python $(BIN)/python --resolution lowest --no-deps --extra all \
		--no-emit-package torch --output-file $@ pyproject.toml

$(VENV)/.test: pyproject.toml $(CONTRIB) $(PINS) | $(BIN)/uv
	echo $(if $(TORCH),,torch) > $(VENV)/excluded.txt
	$(UV_INSTALL) --excludes $(VENV)/excluded.txt $(addprefix --constraints ,$(PINS)) \
		$(if $(TORCH),'$(TORCH)') --editable '.[test,lint]' $(addprefix --editable ./,$(dir $(CONTRIB)))
	touch $@
