# Each target sets up what it needs in .venv, so a fresh machine needs only Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint phase0 notebook bench

demo: .venv/.has-excel
	$(BIN)/python -m demo.tour

test: .venv/.has-test
	$(BIN)/python -m pytest -q -n auto

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# FLAGS=--quick runs fewer trials.
phase0: .venv/.has-test
	$(BIN)/python -m phase0 --jobs 2 $(FLAGS)
	$(BIN)/python -m demo.rescaling --jobs 2 $(FLAGS)

notebook: .venv/.has-dev
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute notebooks/calibration.ipynb

# FLAGS="readings audits" runs only those parts.
bench: .venv/.has-bench
	$(BIN)/python -m benchmarks $(FLAGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/.has-%
.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
