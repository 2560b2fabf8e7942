"""Self-contained HTML pages, and the folder that one goes into."""

import base64
import contextlib
import errno
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from jaxtv.errors import InputError, OptionError
from jaxtv.reports.fitting import html_pieces
from jaxtv.sweeps.store.folder import Folder

_PAGE_DPI = 100
_UNWRITABLE = errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.ENOTDIR


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("jaxtv.reports"), autoescape=True)
    pages.globals["pieces"] = html_pieces
    return pages.get_template(template).render(values).encode()


def embedded(figure: Figure, png: io.BytesIO) -> dict[str, Any]:
    """What a page needs to show a figure that has been saved."""
    width = round(figure.get_figwidth() * _PAGE_DPI)
    return {"png": base64.b64encode(png.getbuffer()).decode(), "width": width}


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
