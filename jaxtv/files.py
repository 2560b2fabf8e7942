"""Where caches go, and writing a file so that a crash leaves the old one or the new one."""

import os
import uuid
from pathlib import Path

UNFINISHED = ".unfinished"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "jaxtv"


def write_atomically(path: Path, contents: bytes | memoryview, wait_for_disk: bool = True) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        with draft.open("wb") as file:
            file.write(contents)
            if wait_for_disk:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
