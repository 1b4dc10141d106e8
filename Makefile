PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench demo disasters test test-postgres lint

demo: .venv/product
	$(BIN)/handoff demo

test: .venv/tools
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --dist worksteal

test-postgres: .venv/tools
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --dist worksteal --postgres \
		$(addprefix tests/,store tasks finance answers alerts client console escalation judging disasters/test_strikes.py)

disasters: .venv/tools
	$(BIN)/python -m tests.disasters

bench: .venv/tools
	$(BIN)/python -m tests.benchmarks

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tools: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/product
