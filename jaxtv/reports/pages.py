"""Self-contained HTML pages, and the folder that one goes into."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from jaxtv.errors import InputError, OptionError
from jaxtv.reports.fitting import html_pieces
from jaxtv.sweeps.store.folder import Folder

_UNWRITABLE = errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.ENOTDIR


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("jaxtv.reports"), autoescape=True)
    pages.globals["pieces"] = html_pieces
    return pages.get_template(template).render(values).encode()


def output_folder(source: Folder, out: str | os.PathLike[str] | None) -> Path:
    target = source if out is None else Folder(out)
    if os.path.exists(target.manifest_path) and not target.path.samefile(source.path):  # noqa: PTH110 (never raises)
        raise OptionError("out", str(target.path), "holds other results: choose another folder")
    return target.path


@contextlib.contextmanager
def writing_into(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        problem = f"{folder} cannot be written ({error.strerror})"
        raise InputError(f"{problem}: choose another folder for the report with --out") from None
