"""The contract of a bonus."""

import contextlib
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.curiosity import BatchedBonus, Bonus, Composite, Episodic, score, start_scoring
from jaxtv.curiosity.batched import checked_reward
from jaxtv.curiosity.transitions import as_batch
from jaxtv.errors import InputError
from jaxtv.learning.training import all_finite
from jaxtv.testing.claims import assert_alike, require
from jaxtv.testing.lessons import change, explaining_tracers, own_place
from jaxtv.types import ActionSpec, Discrete, PyTree, Transition

_LEADING = (32, 3)  # time, environment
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
    `log_probs`. A common mistake raises an `AssertionError` of one line, with the remedy.
    """

    def cycle(bonus: Bonus, key: Array, transitions: Transition) -> tuple[PyTree, ...]:
        first = bonus.init(key, transitions.obs[0, 0], action_spec)
        state, logs = bonus.update(key, first, transitions)
        start = start_scoring(bonus, state, transitions.obs[0])
        return first, state, logs, start, *score(bonus, state, start, transitions)

    require(not isinstance(bonus, type), "check_bonus takes an instance: call the class")
    if isinstance(bonus, Composite):
        remedy = "make it a frozen dataclass, with a field for each"
        require(bool(bonus.parts), f"{type(bonus).__name__} has no parts: {remedy}")
        for part in bonus.parts.values():  # first, so that a mistake is blamed on its own part
            if _has_own_code(part):
                check_bonus(part, observation_shape, action_spec)
    key, transitions = jax.random.key(0), _transitions(observation_shape, action_spec)
    for x64, keys in ((False, jax.random.key_data(key)), (True, key)):
        with jax.enable_x64(x64), jax.numpy_rank_promotion("raise"):
            _check_shapes(bonus, keys, transitions, action_spec)
            with _tracing():
                jax.eval_shape(jax.vmap(cycle, (None, 0, None)), bonus, keys[None], transitions)

    name, compiled = type(bonus).__name__, jax.jit(cycle)
    clean = compiled(bonus, key, transitions)
    remedy = "guard each division, root and logarithm"
    require(bool(all_finite(clean)), f"{name}'s rewards or state are not finite: {remedy}")
    invalid = ~transitions.valid
    spoiled = transitions._replace(
        next_obs=transitions.next_obs.at[invalid].set(jnp.nan),
        action=transitions.action.at[invalid].set(0),
        extras={name: x.at[invalid].set(1) for name, x in transitions.extras.items()},
    )
    try:
        assert_alike(clean, compiled(bonus, key, spoiled))
    except AssertionError:
        raise AssertionError(
            f"{name}.update learns from an invalid pair: replace its inputs first, with "
            "jnp.where on transitions.valid, and leave it out of every sum and mean"
        ) from None
    if isinstance(bonus, BatchedBonus) and _has_own_code(bonus):
        _check_rows_apart(bonus, clean[1], as_batch(transitions))


def _has_own_code(bonus: Bonus) -> bool:
    parts = bonus.parts.values() if isinstance(bonus, Composite) else ()
    return not type(bonus).__module__.startswith("jaxtv.") or any(map(_has_own_code, parts))


def _check_rows_apart(bonus: BatchedBonus, state: PyTree, batch: Transition) -> None:
    others_changed = jax.tree.map(lambda leaf: leaf.at[1:].set(leaf[0]), batch)
    first = jax.jit(lambda batch: jax.tree.map(lambda x: x[0], bonus.read_batch(state, batch)))
    try:
        assert_alike(first(batch), first(others_changed))
    except AssertionError:
        raise AssertionError(
            f"{type(bonus).__name__}.read_batch mixes the transitions of its batch: keep "
            "statistics in the state, and refresh them in update"
        ) from None


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    claim = f"it traces under jit and vmap (x64 {jax.config.read('jax_enable_x64')})"
    try:
        with explaining_tracers():
            yield
    except AssertionError:
        raise
    except InputError as error:
        raise AssertionError(str(error)) from None
    except Exception as error:
        cause = f"{type(error).__name__} in {own_place(error)}: {error}"
        raise AssertionError(f"not true that {claim}: {cause}") from error


def _check_shapes(bonus: Bonus, key: Array, steps: Transition, action_spec: ActionSpec) -> None:
    """Each method alone, before a loop over them can fail with a message about its carry."""

    def once(bonus: Bonus, key: Array, steps: Transition) -> tuple[PyTree, ...]:
        step = jax.tree.map(lambda leaf: leaf[0, 0], steps)
        state = bonus.init(key, step.obs, action_spec)
        memory, updated = bonus.begin_episode(state, step.obs), bonus.update(key, state, steps)
        is_pair = isinstance(updated, tuple) and len(updated) == 2 and isinstance(updated[1], dict)
        require(
            is_pair, f"{name}.update must return the pair (state, logs), where logs may be {{}}"
        )
        return memory, checked_reward(bonus, bonus.reward, state, memory, step)[0], state, *updated

    name = type(bonus).__name__
    with _tracing():
        memory, written, state, updated, logs = jax.eval_shape(once, bonus, key, steps)
    mode = " under x64" if jax.config.read("jax_enable_x64") else ""
    if how := change(memory, written):
        maker = "the memory's start" if isinstance(bonus, Episodic) else "begin_episode"
        raise AssertionError(
            f"{name}.reward changes its memory{mode} {how}: make it in its full shape and type in "
            f"{maker}, and write into it with .at[slot].set"
        )
    if how := change(state, updated):
        raise AssertionError(
            f"{name}.update changes its state{mode} {how}: make it in its full shape in init, and "
            "see that it keeps its type"
        )
    for log, value in logs.items():
        problem = f"{name}.update logs {log!r} with shape {list(value.shape)}: log its mean"
        require(value.shape == (), problem)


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
