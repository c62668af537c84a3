PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint benchmark

demo: .venv/base
	$(BIN)/inductdb demo
	@echo 'Run ". .venv/bin/activate" first, to have the inductdb command.'

test: .venv/dev
	$(BIN)/pytest --numprocesses 2

# The checkers cannot follow an editable install, so the folders are linked under one name.
lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typing/inductdb
	for folder in store workers cli web; do ln -sfn ../../../$$folder build/typing/inductdb/; done
	ln -sfn ../../../alembic build/typing/inductdb/migrations
	$(BIN)/mypy
	PYTHONPATH=build/typing $(BIN)/lint-imports --no-logo --cache-dir build/imports

benchmark: .venv/dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[neural,dev]'
	touch $@ .venv/base
