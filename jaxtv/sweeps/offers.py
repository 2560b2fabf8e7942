"""Which options a sweep can set beside its config's own: those of the parts that it names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxtv.parts import Fields, part_of
from jaxtv.sweeps.configs import Schema, is_group, leaves, spelled


def offer_parts(
    schema: Schema,
    default_grid: Mapping[str, Any],
    grid: Mapping[str, Any],
    points: Sequence[Mapping[str, Any]],
) -> dict[str, dict[str, Fields]]:
    """Makes known the options of the parts that a sweep names, by choice and by name."""
    offered: dict[str, dict[str, Fields]] = {}
    for choice, part in schema.parts.items():
        default = _values_of(choice, default_grid) or _values_of(choice, schema.config)
        in_points = (name for point in points for name in _values_of(choice, point) or default)
        named = _values_of(choice, grid) or in_points
        read = dict.fromkeys(schema.options[choice].read(choice, name) for name in named)
        offered[choice] = {name: part.offered(name) for name in read}
        for fields in offered[choice].values():
            for name, field in fields.items():
                schema.part_options.setdefault(f"{choice}.{name}", field.option)
    return offered


def _values_of(choice: str, settings: Any) -> list[Any]:
    for name, value in leaves(settings) if is_group(settings) else ():
        if spelled(name) == spelled(choice):
            is_several = isinstance(value, Iterable) and not isinstance(value, str)
            return list(value) if is_several else [value]
    return []


def without_other_parts(schema: Schema, default_grid: Mapping[str, Any]) -> dict[str, Any]:
    """A default axis of a part is dropped when a sweep chooses other parts."""
    return {
        name: value
        for name, value in leaves(default_grid)
        if name in schema.part_options or not part_of(name, schema.parts)
    }
