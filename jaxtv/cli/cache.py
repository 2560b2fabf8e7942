"""JAX's compilation cache, as the command uses it: on by default, bounded and self-mending."""

import contextlib
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

from jaxtv._util.files import cache_folder

MAX_BYTES = 2 * 2**30
_UNREADABLE = "Error reading persistent compilation cache entry"


@contextlib.contextmanager
def compilation_cache(enabled: bool) -> Iterator[None]:
    if not (enabled and jax.config.values["jax_enable_compilation_cache"]):
        jax.config.update("jax_enable_compilation_cache", False)
        yield
        return
    own = cache_folder()
    folder = jax.config.values["jax_compilation_cache_dir"] or str(own)
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    try:
        with _replacing_damaged_entries(Path(folder)):
            yield
    finally:
        if Path(folder) == own:  # a folder that the user chose may hold other programs' entries
            prune(own, MAX_BYTES)


def prune(folder: Path, max_bytes: int) -> None:
    """Drops the entries that were used longest ago.

    JAX has a bound of its own, but that fails on every entry that was written without it.
    """
    with contextlib.suppress(OSError):  # another command is pruning, or the folder is read-only
        entries = {path: path.stat() for path in folder.glob("*-cache")}
        for path in sorted(entries, key=lambda p: -max(entries[p].st_atime, entries[p].st_mtime)):
            max_bytes -= entries[path].st_size
            if max_bytes < 0:
                path.unlink()


@contextlib.contextmanager
def _replacing_damaged_entries(folder: Path) -> Iterator[None]:
    """JAX warns of a damaged entry and compiles again, but it never writes over a file."""
    show = warnings.showwarning

    def remove_or_show(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message).startswith(_UNREADABLE):
            # The warning does not name the entry, but the call that gives it knows the key.
            callers = (frame.f_locals for frame, _ in traceback.walk_stack(sys._getframe()))
            key = next((names["cache_key"] for names in callers if "cache_key" in names), None)
            with contextlib.suppress(OSError):
                (folder / f"{key}-cache").unlink()
                message = f"the compile cache in {folder} was damaged: compiling again"
        show(message, *details, **more)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", _UNREADABLE)
        warnings.showwarning = remove_or_show
        yield
