"""The contract of a TV."""

import itertools

import chex
import jax
import jax.numpy as jnp

from jaxtv.envs import TV, Corridor, WithTV
from jaxtv.testing.claims import checking, require
from jaxtv.testing.worlds import check_world

_VIEWS = (24,), (4, 3, 2)  # of one size


def check_tv(tv: TV, steps: int = 8) -> None:
    """Checks a TV's own methods, and then runs `check_world` on a corridor that has it."""
    require(isinstance(tv, TV), f"{tv!r} is no instance of a subclass of jaxtv.envs.TV")
    key, fitted = jax.random.key(0), tv.fitted(_VIEWS[0][0])
    with checking("show gives a vector of finite numbers, and step keeps the state's shapes"):
        first = fitted.reset(key)
        actions = jnp.int32(0), jnp.zeros(3, jnp.float32)  # a discrete one and a continuous one
        for action, pressed in itertools.product(actions, map(jnp.bool_, (False, True))):
            state = fitted.step(fitted.keys_for(key, key), first, action, pressed)
            chex.assert_trees_all_equal_shapes_and_dtypes(first, state)
            chex.assert_rank(fitted.show(state), 1)
            chex.assert_tree_all_finite(fitted.show(state))
    with checking("obey keeps an action's shape and type, and distort a vector's and an image's"):
        for action in actions:
            chex.assert_trees_all_equal_shapes_and_dtypes(
                action, fitted.obey(state, action, action)
            )
        for view in (jnp.zeros(shape, jnp.float32) for shape in _VIEWS):
            chex.assert_trees_all_equal_shapes_and_dtypes(view, fitted.distort(state, view))
    check_world(WithTV(Corridor(4), tv, visible_from=jnp.arange(4) < 2), steps)
