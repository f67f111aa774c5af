PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo test test-all lint docs install

demo: install
	$(BIN)/python train.py experiment=demo

test: install
	$(BIN)/python -m pytest -n 2 --dist worksteal -m 'not slow'

test-all: install
	$(BIN)/python -m pytest -n 2 --dist worksteal

docs: install
	$(BIN)/python scripts/write_docs.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
