PYTHON ?= python3
BIN := .venv/bin
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: bench demo disasters docs test test-slow test-postgres lint

demo: .venv/product
	$(BIN)/handoff demo

test: .venv/tools
	$(PYTEST) -m "not slow"

test-slow: .venv/tools
	$(PYTEST) -m slow

test-postgres: .venv/tools
	$(PYTEST) --postgres \
		$(addprefix tests/,store tasks campaigns finance answers alerts client console escalation gateway judging service sweeper disasters/test_strikes.py) \
		tests/release/test_mixed_versions.py \
		tests/simulation/test_simulation.py::test_every_promise_holds_on_postgresql_and_a_seed_replays

disasters: .venv/tools
	$(BIN)/python -m tests.disasters

bench: .venv/tools
	$(BIN)/python -m tests.benchmarks

docs: .venv/tools
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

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
