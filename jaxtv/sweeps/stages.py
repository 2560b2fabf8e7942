"""A run in three functions, so that a sweep can pause it, save it and watch it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from jaxtv.config.options import Option
from jaxtv.errors import InputError, OptionError

_COUNT = Option(int, minimum=1, maximum=2**31 - 1)


class Start(NamedTuple):
    """What an experiment's `init` returns.

    Attributes:
        state: Any pytree of arrays, random keys among them.
        calls: How often the kernel runs. A plain whole number, never a traced one.
        steps_per_call: How many steps one call counts as, in curves and in the progress.
    """

    state: Any
    calls: int
    steps_per_call: int = 1


@dataclass(frozen=True)
class Stages:
    """An `init`, an `advance` and a `finish`. Calling it runs them in one go, as a `run`.

    >>> import jax
    >>> def init(key, config):
    ...     return Start(1.0, calls=3)
    >>> def advance(key, config):
    ...     return lambda x, index: (config["factor"] * x, {"x": x})
    >>> def finish(key, config, x, record):
    ...     return {"last": x, "x_curve": record.curves["x"]}
    >>> Stages(init, advance, finish)(jax.random.key(0), {"factor": 2.0})["x_curve"].tolist()
    [1.0, 2.0, 4.0]

    Attributes:
        init: `(key, config) -> Start`.
        advance: `(key, config) -> kernel`. What it works out before it returns is not repeated in
            each call. The kernel is `(state, index) -> (state, metrics)`, and a metric is a
            number, or a pair of a total and its weight.
        finish: `(key, config, state, record) -> dict`, with what a `run` returns. The `Record`
            holds the metrics as curves.
    """

    init: Callable[[Any, Any], Start]
    advance: Callable[[Any, Any], Callable[[Any, Any], tuple[Any, Mapping[str, Any]]]]
    finish: Callable[[Any, Any, Any, Any], Mapping[str, Any]]

    def __call__(self, key: Any, config: Any) -> Mapping[str, Any]:
        from jaxtv.tallies import repeat_and_record  # which loads JAX

        start = self.start(key, config)
        return self.finish(key, config, *repeat_and_record(self.kernel(key, config), *start))

    def start(self, key: Any, config: Any) -> Start:
        """`init`, checked."""
        if not isinstance(start := self.init(key, config), Start):
            raise InputError(f"init must return jaxtv.Start(state, calls), not {type(start)}")
        try:
            # `float` fails on a traced value, and a sweep then says which option that came from.
            counts = [_COUNT.read(name, float(getattr(start, name))) for name in Start._fields[1:]]
        except OptionError as error:  # which would be shown as a flag
            raise InputError(f"init returns {error}") from None
        return Start(start.state, *counts)

    def kernel(self, key: Any, config: Any) -> Callable[[Any, Any], tuple[Any, Mapping[str, Any]]]:
        """That of `advance`, checked."""
        form = "advance must return a function (state, index) -> (state, dict of metrics)"
        if not callable(kernel := self.advance(key, config)):
            raise InputError(form)

        def checked(state: Any, index: Any) -> tuple[Any, Mapping[str, Any]]:
            result = kernel(state, index)
            if not (type(result) is tuple and len(result) == 2 and isinstance(result[1], Mapping)):
                raise InputError(form)
            return result

        return checked
