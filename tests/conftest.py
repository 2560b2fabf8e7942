import contextlib
import gc
import importlib.metadata
import os
import sys
import warnings

# Or the first test process would take three quarters of a GPU, and the next would find no room.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # in tests' own processes too: see below
if importlib.metadata.version("jax").startswith("0.10."):  # its older emitters compile faster
    flags = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = f"{flags} --xla_cpu_use_fusion_emitters=false"

import jax
import pytest
from hypothesis import settings

import jaxtv.cli.cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # tracing makes many objects, and few cycles

HAS_ACCELERATOR = jax.default_backend() != "cpu"
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


def packages_on_the_stack(frame):
    """From the innermost call outwards, without Python's own."""
    while frame:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in sys.stdlib_module_names or package == "importlib":
            yield package
        frame = frame.f_back


def warn_or_raise(message, category=None, stacklevel=1, *more, _warn=warnings.warn, **keywords):
    """Raises a deprecation if jaxtv called the library that gives it.

    A filter by module is not enough: under `jit`, JAX's warnings name a file of JAX's own.
    """
    kind = type(message) if isinstance(message, Warning) else category or UserWarning
    if issubclass(kind, DEPRECATIONS):
        library, *outer = packages_on_the_stack(sys._getframe(1))
        if next((package for package in outer if package != library), None) == "jaxtv":
            raise kind(str(message))
    _warn(message, category, max(stacklevel, 1) + 1, *more, **keywords)


warnings.warn = warn_or_raise


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Commands under test fill neither the user's compilation cache nor this process's settings."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    monkeypatch.setattr(jaxtv.cli.cache, "compilation_cache", contextlib.nullcontext)


@pytest.hookimpl(tryfirst=True)  # before its fixtures, which may do the training
def pytest_runtest_setup(item):
    """Most tests compile for far longer than they run. Those that train want fast code."""
    trains = bool(item.get_closest_marker("optimized"))
    jax.config.update("jax_disable_most_optimizations", not trains)
    if HAS_ACCELERATOR:  # whose usual products are too coarse to compare two formulas by
        jax.config.update("jax_default_matmul_precision", None if trains else "highest")


@pytest.fixture(autouse=True, scope="module")
def few_programs():
    yield
    jax.clear_caches()  # thousands of programs would use up the process's memory maps
