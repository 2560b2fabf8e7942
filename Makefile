PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

ifndef ACCELERATOR
ACCELERATOR := $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU '),cuda,cpu)
else ifeq ($(ACCELERATOR),cpu)
# Also where the environment already has an accelerator's build.
export JAX_PLATFORMS := cpu
endif
ifneq ($(words $(ACCELERATOR)) $(filter cpu cuda tpu,$(ACCELERATOR)),1 $(ACCELERATOR))
$(error ACCELERATOR=$(ACCELERATOR): choose from cpu, cuda, tpu)
endif
ifneq ($(ACCELERATOR),cpu)
EXTRA := ,$(ACCELERATOR)
endif

# The benchmark's figures name this release; `make bench TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
# PyTorch pins CUDA libraries of its own, so that beside a GPU it gets its own environment.
TORCH_VENV := $(if $(filter cuda,$(ACCELERATOR)),$(VENV)-torch,$(VENV))
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
CORE_TESTS := tests/learning tests/agents/test_ppo.py tests/curiosity/test_bonuses.py \
	tests/agents/test_open_ppo.py tests/experiments/test_part_options.py tests/envs/test_worlds.py \
	tests/interop/test_gymnax_in.py tests/experiments/test_noisy_tv.py \
	tests/sweeps/test_engine.py tests/sweeps/test_folder.py tests/sweeps/test_devices.py \
	tests/probes tests/vsa/test_encoders.py tests/vsa/test_memories.py \
	tests/test_deprecations.py tests/sweeps/test_tables.py tests/sweeps/test_checkpoints.py

# uv resolves in a second what takes pip a minute, but only pip reads pip's settings for a mirror.
install = $(BIN)/uv pip install --quiet --python $(BIN)/python $(2) --editable '$(1)' \
	|| $(BIN)/pip install --quiet --editable '$(1)'

.PHONY: run test test-all test-core lint docs reproduce precision bench bench-accelerator gpu-cost

run: $(VENV)/.run-$(ACCELERATOR)
	$(BIN)/jaxtv run noisy-tv $(ARGS)

test: $(VENV)/.dev-$(ACCELERATOR)
	$(PYTEST) -m 'not long' $(ARGS)

test-all: $(VENV)/.dev-$(ACCELERATOR) $(if $(filter cpu,$(ACCELERATOR)),$(VENV)/.stable-baselines)
	$(PYTEST) $(ARGS)

# What depends most on the versions of Python and JAX, with few other packages.
test-core: $(VENV)/.test-$(ACCELERATOR)
	$(PYTEST) -m 'not long' $(CORE_TESTS) $(ARGS)

lint: $(VENV)/.dev-$(ACCELERATOR)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev-$(ACCELERATOR)
	$(BIN)/python -m scripts.api_reference build/api

reproduce: $(VENV)/.run-$(ACCELERATOR)
	$(BIN)/python -m scripts.findings.reproduce

precision: $(VENV)/.run-$(ACCELERATOR)
	$(BIN)/python -m scripts.findings.precision $(ARGS)

ifeq ($(ACCELERATOR),cpu)
bench: $(VENV)/.peers-cpu $(VENV)/.torch
	$(BIN)/python -m scripts.benchmarks.training
	$(BIN)/python -m scripts.benchmarks.commands $(if $(BESIDE),--beside $(BESIDE))
	$(BIN)/python -m scripts.benchmarks.sweeps
	$(BIN)/python -m scripts.benchmarks.explore
	$(BIN)/python -m scripts.benchmarks.ppo
	$(BIN)/python -m scripts.benchmarks.learners
	$(BIN)/python -m scripts.benchmarks.bonuses
	$(BIN)/python -m scripts.benchmarks.checkpoints
	$(BIN)/python -m scripts.benchmarks.inspection
else
bench:  # of the CPU, and away from the accelerator's libraries
	$(MAKE) bench ACCELERATOR=cpu VENV=$(VENV)-cpu
endif

bench-accelerator: $(VENV)/.peers-$(ACCELERATOR) $(TORCH_VENV)/.torch
	$(BIN)/python -m scripts.benchmarks.accelerator --torch-python $(TORCH_VENV)/bin/python $(ARGS)

gpu-cost: $(VENV)-gpu-cost/.installed
	$(VENV)-gpu-cost/bin/python -m scripts.benchmarks.gpu_cost $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile uv

# Compiling only the modules that a run imports takes a third of the time of compiling them all.
$(VENV)/.run-$(ACCELERATOR): pyproject.toml | $(BIN)/uv
	$(call install,.$(if $(EXTRA),[$(ACCELERATOR)]))
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -c 'import jaxtv.experiments.noisy_tv.protocol' & \
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -c 'import matplotlib.backends.backend_pdf, jaxtv.reports'; wait
	touch $@

$(addprefix $(VENV)/.,$(addsuffix -$(ACCELERATOR),test dev peers)): \
		$(VENV)/.%-$(ACCELERATOR): pyproject.toml | $(BIN)/uv
	$(call install,.[$*$(EXTRA)],--compile-bytecode)
	touch $@

$(VENV)/.stable-baselines: pyproject.toml | $(BIN)/uv
	$(BIN)/pip install --quiet '$(TORCH)' stable-baselines3
	touch $@

$(VENV)/.torch: $(VENV)/.stable-baselines
	$(BIN)/pip install --quiet '$(TORCH)' torch-hd pynvml==11.5.0 termcolor
	$(BIN)/pip install --quiet --no-deps rllte-core==1.0.1  # which pins old plotting libraries
	touch $@

$(VENV)-torch/.torch:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet '$(TORCH)' scikit-learn
	touch $@

# XLA's compiler for GPUs without the 3 GB of libraries that running on one would need.
GPU_COMPILER := --quiet --editable '.[peers]' 'jax[cuda12-local]' nvidia-cuda-nvcc-cu12
$(VENV)-gpu-cost/.installed: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv $(@D)
	$(BIN)/uv pip install --python $(@D)/bin/python $(GPU_COMPILER) \
		|| $(@D)/bin/pip install $(GPU_COMPILER)
	touch $@
