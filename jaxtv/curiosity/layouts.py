"""How other trainers store a rollout."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.curiosity.transitions import Autoreset, pair_up
from jaxtv.errors import InputError
from jaxtv.types import PyTree, Transition

Layout = Literal["purejaxrl", "purejaxrl-rnn", "rejax", "cleanrl"]


class _Stored(NamedTuple):
    names: tuple[str, str, str]  # of the observation, the action and the flag
    flags_arrival: bool  # a step's flag tells whether the step before it ended an episode


_LAYOUTS = {
    "purejaxrl": _Stored(("obs", "action", "done"), flags_arrival=False),
    "purejaxrl-rnn": _Stored(("obs", "action", "done"), flags_arrival=True),
    "rejax": _Stored(("obs", "action", "done"), flags_arrival=False),
    "cleanrl": _Stored(("obs", "actions", "dones"), flags_arrival=True),
}


def read_rollout(
    layout: Layout | None,
    autoreset: Autoreset,
    rollout: Any,
    last_obs: PyTree,
    last_done: ArrayLike | None,
    previous_done: Array,
) -> Transition:
    """From a `Transition`, or from an object or dict with the fields that `layout` names."""
    if isinstance(rollout, Transition):
        return rollout
    if layout is None:
        raise InputError(f"give Curiosity the layout of this rollout: {', '.join(_LAYOUTS)}")
    names, flags_arrival = _LAYOUTS[layout]
    try:
        is_dict = isinstance(rollout, Mapping)
        obs, action, done = (rollout[n] if is_dict else getattr(rollout, n) for n in names)
    except (KeyError, AttributeError):
        raise InputError(f"a rollout of {layout} has the fields {', '.join(names)}") from None
    if last_obs is None or (flags_arrival and last_done is None):
        wanted = "last_obs and last_done" if flags_arrival else "last_obs"
        raise InputError(f"a rollout of {layout} needs {wanted}, from after its last step")
    if last_done is not None and not flags_arrival:
        remedy = "for flags that tell of the step before, use purejaxrl-rnn or cleanrl"
        raise InputError(f"a rollout of {layout} takes no last_done: {remedy}")
    if flags_arrival:
        done, last = jnp.asarray(done, bool), jnp.asarray(last_done, bool)
        if last.shape != done.shape[1:]:
            raise InputError(f"last_done must have shape {list(done.shape[1:])}, one flag each")
        previous_done, done = done[0], jnp.concatenate([done[1:], last[None]])
    return pair_up(obs, action, done, last_obs, autoreset=autoreset, previous_done=previous_done)
