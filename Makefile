PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The benchmark's figures name this release; `make bench TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
CORE_TESTS := tests/learning tests/agents/test_ppo.py tests/curiosity/test_bonuses.py \
	tests/interop/test_gymnax_in.py tests/experiments/test_noisy_tv.py \
	tests/sweeps/test_engine.py tests/sweeps/test_folder.py

.PHONY: run test test-core lint bench reproduce

run: $(VENV)/.run
	$(BIN)/jaxtv run noisy-tv $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# What depends most on the versions of Python and JAX, with few other packages.
test-core: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(CORE_TESTS) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reproduce: $(VENV)/.run
	$(BIN)/python -m scripts.findings.reproduce

bench: $(VENV)/.bench
	$(BIN)/python -m scripts.benchmarks.training
	$(BIN)/python -m scripts.benchmarks.accelerator
	$(BIN)/python -m scripts.benchmarks.commands
	$(BIN)/python -m scripts.benchmarks.sweeps
	$(BIN)/python -m scripts.benchmarks.explore
	$(BIN)/python -m scripts.benchmarks.ppo

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(VENV)/.bench: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[bench]'
	touch $@
