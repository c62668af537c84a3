PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-lowest lint benchmark peers

demo: .venv/base
	$(BIN)/inductdb demo
	@echo 'Run ". .venv/bin/activate" first, to have the inductdb command.'

test: .venv/dev
	$(BIN)/pytest --numprocesses 2

# With each dependency at the lowest version that `pyproject.toml` allows.
test-lowest: .venv/dev
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python build/lowest
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --extra neural --no-deps \
		--output-file build/lowest/constraints.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python build/lowest --constraint build/lowest/constraints.txt \
		--editable '.[neural,dev]'
	build/lowest/bin/pytest --numprocesses 2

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

# OpenVINO needs an older NumPy, so the peers have a folder of their own.
peers: .venv/dev
	test -d build/peers || $(BIN)/pip install --quiet --target build/peers \
		--requirement benchmarks/peers.txt
	PYTHONPATH=build/peers $(BIN)/python -m benchmarks peers

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[neural,dev]'
	touch $@ .venv/base
