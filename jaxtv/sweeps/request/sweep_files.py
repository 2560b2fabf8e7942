"""A sweep written down as TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

from jaxtv.config.schema import spelled
from jaxtv.errors import InputError, unknown_name

_KEYS = ("experiment", "seeds", "first_seed", "search", "options", "points")
_MAX_BYTES = 64 * 2**20


def read_sweep_file(path: Path) -> dict[str, Any]:
    """The file's top-level keys, in their one spelling. `sweep` checks the values."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"is over {_MAX_BYTES // 2**20} MiB")
        text = path.read_text(encoding="utf-8-sig")
        return _checked(tomllib.loads(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}{_quoting_hint(text)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _quoting_hint(text: str) -> str:
    """Unquoted, `bonus.ridge` makes a table of `bonus`, which then cannot hold a name too."""
    for key, head in re.findall(r"^[ \t]*(([\w-]+)\.[\w.-]+)[ \t]*=", text, re.MULTILINE):
        if re.search(rf"^[ \t]*\"?{head}\"?[ \t]*=", text, re.MULTILINE):
            return f'. A dotted key must be quoted: write "{key}" = ...'
    return ""


def _checked(document: dict[str, Any]) -> dict[str, Any]:
    sweep: dict[str, Any] = {}
    for written, value in document.items():
        if (key := spelled(written)) not in _KEYS:
            raise InputError(f"{unknown_name('key', written, _KEYS)} (options go under [options])")
        if key in sweep:
            raise InputError(f"{key} is set twice")
        sweep[key] = value
    if not isinstance(sweep.get("experiment"), str):
        raise InputError('needs a first line such as experiment = "noisy-tv"')
    if not isinstance(options := sweep.setdefault("options", {}), dict):
        raise InputError("options must be one table, written [options]")
    points = sweep.get("points", [])
    if not isinstance(points, list) or not all(isinstance(point, dict) for point in points):
        raise InputError("each point must be a table of its own, written [[points]]")
    for key in (key for table in (options, *points) for key in table):
        if spelled(key) in ("seeds", "first_seed"):
            raise InputError(f"{key} belongs at the top of the file, before any [table]")
    return sweep
