"""Getting transitions into the shape that bonuses take."""

from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_array
from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.observations import with_batch_axis
from jaxtv.types import PyTree, Transition

Autoreset = Literal["same-step", "next-step"]


def pair_up(
    obs: PyTree,
    action: ArrayLike,
    done: ArrayLike,
    last_obs: PyTree = None,
    *,
    autoreset: Autoreset = "same-step",
    previous_done: ArrayLike | None = None,
) -> Transition:
    """Transitions from the `[time, environment]` arrays of a loop that resets by itself.

    A pair that spans a reset is invalid.

    Args:
        obs: What each action was chosen from.
        action: What was done.
        done: Whether that action ended its episode. A loop that stores the flag beside the next
            observation must shift it.
        last_obs: `[environment, ...]`, what follows the last step. Without it, that is invalid too.
        autoreset: With `same-step`, as in gymnax, the `obs` after a `done` starts another episode.
            With `next-step`, as in Gymnasium's vector environments, it is the episode's last, and
            the following action only resets.
        previous_done: `next-step` needs it: `[environment]`, the last `done` of the rollout before.
    """
    autoreset = Option(Autoreset).read("autoreset", autoreset)
    action, done = as_array(action, "action"), jnp.asarray(done, bool)
    obs = _stacked(obs, done.shape)
    last = None if last_obs is None else _like(obs, last_obs)
    arrays = *jax.tree.leaves(obs), action, done
    if done.ndim != 2 or any(array.shape[:2] != done.shape for array in arrays):
        shapes = ", ".join(str(list(array.shape)) for array in arrays)
        raise InputError(f"obs, action and done must lead with [time, environment]: got {shapes}")
    final = jax.tree.map(lambda leaf: leaf[-1], obs)
    if last is None:
        last = final
    elif jax.tree.map(jnp.shape, last) != (wanted := jax.tree.map(jnp.shape, final)):
        raise InputError(f"last_obs must have the shape of one step of obs, {wanted}")
    next_obs = jax.tree.map(_followed_by, obs, last)

    resets, truncated = done, jnp.zeros_like(done)
    if autoreset == "next-step":
        # The step that resets counts as an end too, so that a memory starts at the right place.
        resets = truncated = _one_step_late(done, previous_done)
    valid = ~resets if last_obs is not None else (~resets).at[-1].set(False)
    return Transition(obs, action, next_obs, done, truncated, valid, {})


def _stacked(obs: PyTree, leading: tuple[int, ...]) -> PyTree:
    """As arrays. A list or tuple is the steps, unless it is parts that each have all the steps."""

    def is_steps(given: PyTree) -> bool:
        if type(given) not in (list, tuple):
            return False
        shapes = {jnp.shape(part) for part in given if hasattr(part, "shape")}
        stacks = len(shapes) == 1 and (len(given), *min(shapes))[:2] == leading
        return stacks or not shapes or any(shape[:2] != leading for shape in shapes)

    def stack(given: PyTree) -> PyTree:
        if is_steps(given) and given and isinstance(given[0], dict):
            return {name: stack([step[name] for step in given]) for name in given[0]}
        return as_array(given, "obs")

    return jax.tree.map(stack, obs, is_leaf=is_steps)


def _like(obs: PyTree, last_obs: PyTree) -> PyTree:
    try:
        return jax.tree.map(lambda _, part: as_array(part, "last_obs"), obs, last_obs)
    except InputError:
        raise
    except ValueError:
        raise InputError("last_obs must have the same parts as obs") from None


def _followed_by(obs: Array, last: Array) -> Array:
    """In the type of `obs`: a buffer of floats that was filled with bytes holds their numbers."""
    cast = last.astype(obs.dtype)
    if last.dtype != obs.dtype and not jnp.issubdtype(obs.dtype, jnp.floating):
        changes = (cast.astype(last.dtype) != last).any()
        if not isinstance(changes, jax.core.Tracer) and changes:
            raise InputError(f"last_obs holds numbers that obs, being {obs.dtype}, cannot")
    return jnp.concatenate([obs[1:], cast[None]])


def _one_step_late(done: Array, previous_done: ArrayLike | None) -> Array:
    if previous_done is None:
        raise InputError(
            "with next-step resets a rollout may begin with one: pass previous_done, the last done "
            "of the rollout before, or zeros for the first"
        )
    previous = jnp.asarray(previous_done, bool)
    if previous.shape != done.shape[1:]:
        raise InputError(f"previous_done must have shape {list(done.shape[1:])}, one flag each")
    return jnp.concatenate([previous[None], done[:-1]])


def as_arrays(transitions: Transition) -> Transition:
    """With boolean flags, however they were stored, and nothing that JAX would wrap."""
    flags: dict[str, PyTree] = {
        name: jnp.asarray(getattr(transitions, name), bool)
        for name in ("terminated", "truncated", "valid")
    }
    return jax.tree.map(lambda leaf: as_array(leaf, "a transition"), transitions._replace(**flags))


def as_batch(transitions: Transition) -> Transition:
    """With one leading axis, and zeros in invalid pairs: a NaN would pass through a mask."""
    transitions = as_arrays(transitions)
    axes, valid = transitions.valid.ndim, transitions.valid.reshape(-1)
    flat = jax.tree.map(lambda leaf: leaf.reshape(len(valid), *leaf.shape[axes:]), transitions)

    def blank(leaf: Array) -> Array:
        return jnp.where(valid.reshape(-1, *[1] * (leaf.ndim - 1)), leaf, jnp.zeros_like(leaf))

    names = "obs", "action", "next_obs", "extras"
    return flat._replace(**{name: jax.tree.map(blank, getattr(flat, name)) for name in names})


def with_extras(transitions: Transition, **flat: PyTree) -> Transition:
    """Adds extras that are in the order of `as_batch`, and keeps the leading axes."""
    leading = jnp.shape(transitions.valid)
    shaped = jax.tree.map(lambda leaf: leaf.reshape(*leading, *leaf.shape[1:]), flat)
    return transitions._replace(extras=transitions.extras | shaped)


def as_rollout(transitions: Transition, learner: str) -> Transition:
    """`as_arrays`, for a `learner` that needs the order of the steps."""
    transitions = as_arrays(transitions)
    if transitions.valid.ndim != 2:
        problem = f"{learner} learns from steps in their order: lead with [time, environment]"
        raise InputError(f"{problem}, not {list(transitions.valid.shape)}")
    return transitions


def batch_of_one(transition: Transition) -> Transition:
    return with_batch_axis(as_arrays(transition))
