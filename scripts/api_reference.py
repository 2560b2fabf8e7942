"""Builds the API reference with pdoc: `python -m scripts.api_reference FOLDER`."""

import importlib
import sys
from pathlib import Path

import pdoc

import jaxtv
from jaxtv._util.lazy import LazyFunction

PACKAGES = (
    "agents curiosity envs inspection interop learning probes reports testing types vsa".split()  # noqa: SIM905
)
EXPERIMENTS = [f"experiments.{name.replace('-', '_')}" for name in jaxtv.experiments.BUILT_IN]
PAGES = ["jaxtv", *(f"jaxtv.{name}" for name in (*PACKAGES, "envs.abilities", *EXPERIMENTS))]

if __name__ == "__main__":
    for module in map(importlib.import_module, PAGES):  # pdoc does not see names that load lazily
        for name in getattr(module, "__all__", ()):
            found = getattr(module, name)
            setattr(module, name, found.__wrapped__ if isinstance(found, LazyFunction) else found)
    pdoc.render.configure(docformat="google", footer_text=f"jaxtv {jaxtv.__version__}")
    pdoc.pdoc(*PAGES, output_directory=Path(sys.argv[1]))
    print(f"wrote {Path(sys.argv[1], 'index.html')}")
