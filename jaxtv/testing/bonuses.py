"""The contract of a bonus."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.curiosity import Bonus, score, start_scoring
from jaxtv.learning.training import all_finite
from jaxtv.testing.claims import assert_alike, checking, require
from jaxtv.types import ActionSpec, Discrete, PyTree, Transition

_LEADING = (6, 3)  # time, environment
_THREE_ACTIONS = Discrete(3)


def check_bonus(
    bonus: Bonus,
    observation_shape: tuple[int, ...] = (5,),
    action_spec: ActionSpec = _THREE_ACTIONS,
) -> None:
    """Checks that a bonus keeps the contract of `jaxtv.curiosity.Bonus`, on random transitions.

    It must trace under `jit` and `vmap`, with typed and legacy keys, with x64 off and on and rank
    promotion set to raise. Its state must keep its shape and type, its rewards must be finite
    scalars, and it must learn nothing from an invalid pair. Such a pair's `obs` is real, and may
    count. The extras are `reward`, `state_id`, `next_state_id` and, for discrete actions,
    `log_probs`.
    """

    def cycle(bonus: Bonus, key: Array, transitions: Transition) -> tuple[PyTree, ...]:
        first = bonus.init(key, transitions.obs[0, 0], action_spec)
        state, logs = bonus.update(key, first, transitions)
        start = start_scoring(bonus, state, transitions.obs[0])
        carry, rewards = score(bonus, state, start, transitions)
        return (first, start), (state, carry), logs, rewards

    key, transitions = jax.random.key(0), _transitions(observation_shape, action_spec)
    for x64, keys in ((False, jax.random.key_data(key)), (True, key)):
        claim = f"it traces under jit and vmap, and its state keeps its type (x64 {x64})"
        with checking(claim), jax.enable_x64(x64), jax.numpy_rank_promotion("raise"):
            before, after, logs, _ = jax.eval_shape(
                jax.vmap(cycle, (None, 0, None)), bonus, keys[None], transitions
            )
            chex.assert_trees_all_equal_structs(before, after)
            chex.assert_trees_all_equal_shapes_and_dtypes(before, after)
            require(all(log.shape == (1,) for log in logs.values()), "update must log scalars")

    compiled = jax.jit(cycle)
    with checking("its rewards and its state are finite"):
        clean = compiled(bonus, key, transitions)
        require(bool(all_finite(clean)), "found NaN or infinity")
    with checking("an invalid pair changes nothing"):
        invalid = ~transitions.valid
        spoiled = transitions._replace(
            next_obs=transitions.next_obs.at[invalid].set(jnp.nan),
            action=transitions.action.at[invalid].set(0),
            extras={name: x.at[invalid].set(1) for name, x in transitions.extras.items()},
        )
        assert_alike(clean, compiled(bonus, key, spoiled))


def _transitions(observation_shape: tuple[int, ...], action_spec: ActionSpec) -> Transition:
    obs, next_obs = np.random.default_rng(0).random((2, *_LEADING, *observation_shape), np.float32)
    index = np.arange(np.prod(_LEADING), dtype=np.int32).reshape(_LEADING)
    transitions = Transition(
        obs=obs,  # type: ignore[arg-type]
        action=action_spec.sample(jax.random.key(1), _LEADING),
        next_obs=next_obs,  # type: ignore[arg-type]
        terminated=index % 7 == 4,
        truncated=index % 5 == 3,
        valid=index % 4 != 3,
        extras={
            "state_id": index * 0,
            "next_state_id": index * 0,
            "reward": np.zeros(_LEADING, np.float32),
        },
    )
    if isinstance(action_spec, Discrete):
        logits = jax.random.normal(jax.random.key(2), (*_LEADING, action_spec.count), jnp.float32)
        transitions.extras["log_probs"] = jax.nn.log_softmax(logits)
    return jax.tree.map(jnp.asarray, transitions)
