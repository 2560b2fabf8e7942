"""Tracing each program once, and finding the options that cannot be traced."""

from dataclasses import replace

import jax

from jaxtv.errors import InputError
from jaxtv.sweeps.compile.programs import Program, Recipe
from jaxtv.sweeps.experiment import Run
from jaxtv.sweeps.request.grids import Point


class Programs:
    """Those of one `run`, by the static values of their points."""

    def __init__(self, run: Run, deterministic: bool = False) -> None:
        self._run, self._deterministic = run, deterministic
        self._traced: dict[str, Program] = {}
        self._needs_plain: dict[str, list[str]] = {}

    def of(self, point: Point) -> Program:
        if point.static not in self._traced:
            self._traced[point.static] = trace(Recipe.of(self._run, point, self._deterministic))
        return self._traced[point.static]

    def settled(self, point: Point) -> Point:
        """With each option made static that one of its parts needs as a plain value.

        A part declares nothing, and may well use a float in an `if` or a shape.
        """
        if not point.traced_in_parts:
            return point
        if point.static not in self._needs_plain:
            self._needs_plain[point.static] = self._find_plain(point)
        return point.with_static(self._needs_plain[point.static])

    def clear(self) -> None:
        self._traced.clear()

    def _find_plain(self, point: Point) -> list[str]:
        recipe, in_parts = Recipe.of(self._run, point, self._deterministic), point.traced_in_parts
        try:
            self._traced[point.static] = Program(recipe)
        except Exception:
            others = [name for name in point.traced if name not in in_parts]
            if _traces(recipe, *others):  # otherwise `of` will say what is wrong
                return [n for n in in_parts if not _traces(recipe, *others, n)] or list(in_parts)
            return list(in_parts)
        return []


def trace(recipe: Recipe) -> Program:
    """The program, or an error that names the traced field that `run` needs as a plain value."""
    try:
        return Program(recipe)
    except (TypeError, IndexError, ValueError, AttributeError, jax.errors.JAXTypeError) as error:
        if isinstance(error, InputError) or not recipe.dtypes:
            raise
        failure = error

    culprits = (
        [name for name in recipe.dtypes if not _traces(recipe, name)] if _traces(recipe) else []
    )
    if not culprits:
        raise failure
    raise InputError(
        f"run needs {' and '.join(culprits)} as a plain value (for a shape, a range or an `if`), "
        f"but it is traced: pass static={culprits!r} or declare it with option(traced=False)"
    ) from failure


def _traces(recipe: Recipe, *names: str) -> bool:
    """Whether it does with only these fields traced."""
    try:
        Program(replace(recipe, dtypes={name: recipe.dtypes[name] for name in names}))
    except Exception:
        return False
    return True
