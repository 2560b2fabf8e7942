"""Where caches go, and writing files so that neither a crash nor a namesake loses one."""

import hashlib
import os
import re
import uuid
import warnings
from pathlib import Path

UNFINISHED = ".unfinished"


def file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:50]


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


class OwnFiles:
    """The derived files of one folder. A list of digests tells jaxtv's from the user's."""

    def __init__(self, folder: Path, record: str = ".written-by-jaxtv") -> None:
        self.folder, self.record = folder, folder / record

    def may_write(self, name: str) -> bool:
        """Whether no such file is there, or one that is just as jaxtv wrote it."""
        if not (path := self.folder / name).exists():
            return True
        known = self.record.read_bytes().split() if self.record.exists() else []
        return path.is_file() and _digest(path.read_bytes()) in known

    def path_of(self, name: str) -> Path:
        """Beside a file of the user's with that name, jaxtv's is NAME.jaxtv.SUFFIX."""
        path = self.folder / name
        while not self.may_write(path.name):
            path = path.with_suffix(f".jaxtv{path.suffix}")
        return path

    def remove_all(self) -> None:
        """Those that are just as jaxtv wrote them."""
        for path in [path for path in self.folder.iterdir() if self.may_write(path.name)]:
            path.unlink()

    def write(self, name: str, contents: bytes | memoryview) -> None:
        if (path := self.path_of(name)).name != name:
            problem = "is not as a report left it, and stays"
            warnings.warn(f"{self.folder / name} {problem}: see {path.name}", stacklevel=2)
        with self.record.open("ab") as record:  # first, so that a crash disowns nothing
            record.write(_digest(contents) + b"\n")
        write_atomically(path, contents)


def _digest(contents: bytes | memoryview) -> bytes:
    return hashlib.sha256(contents).hexdigest()[:24].encode()
