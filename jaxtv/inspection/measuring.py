"""All that the page shows of a trained agent, as one pure function."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.agents.collecting import Episodes, begin, collect_rollout, flat_steps, policy_inputs
from jaxtv.curiosity import NoBonus
from jaxtv.curiosity.batched import checked_reward
from jaxtv.envs import Chart, Experience, WithTV, render_frames
from jaxtv.envs.abilities import Charted, Renders, episode_length_of
from jaxtv.envs.charts import GOAL, OPEN
from jaxtv.envs.rollouts import rendered
from jaxtv.experiments.closed_loop.assembly import Parts
from jaxtv.experiments.closed_loop.visits import Places, has_levels
from jaxtv.inspection.runs import TrainedBonus
from jaxtv.observations import as_one_array, with_batch_axis
from jaxtv.types import Discrete, PyTree, Transition

FILM_STEPS, EPISODES, STATES = 200, 16, 2048
_LONGEST_PLAY, _FEW_EPISODES, _STATES_AT_ONCE = 1024, 4, 256
_MOST_ACTIONS, _PICTURE_SCALE, _PRESSES = 24, 10, 16


class Film(NamedTuple):
    """Each field leads with `[time]`. It may run on into another episode."""

    ended: Array
    reward: Array
    bonus: Array | None  # raw
    pressed: Array | None
    screen: Array | None  # [entries]
    place: Array | None  # [2], on a chart that holds still
    picture: Array | None  # where there is no such chart


class Measured(NamedTuple):
    film: Film
    chart: Chart | None = None
    visits: Array | None = None  # [policy, rows, columns], of the episodes that were played
    presses: Array | None = None  # [policy]
    places: Array | None = None  # [state, 2]
    pay: Array | None = None  # [state, action], raw
    screens: Array | None = None  # [state, entries]
    shows: Array | None = None  # [state] bool, the screen is in view
    features: Array | None = None  # [trained or not, screen or another, state, features]


def measure(parts: Parts, policies: PyTree, trained: PyTree, untrained: PyTree) -> Measured:
    """`policies` are stacked parameters, the trained last. The others are states of the bonus."""
    world, places, keys = parts.world, Places(parts.world), jax.random.split(jax.random.key(0), 5)
    has_bonus, has_tv = not isinstance(parts.bonus, NoBonus), isinstance(world, WithTV)
    first, played = _play(keys[0], parts, policies)
    latest = jax.tree.map(lambda leaf: leaf[-1], played)
    found = Measured(_film(parts, jax.tree.map(lambda x: x[:FILM_STEPS, 0], latest), trained))
    if places.exist:
        found = found._replace(chart=places.chart(first))
        visits, presses = jax.vmap(lambda steps: _count(world, found.chart, steps))(played)
        found = found._replace(visits=visits, presses=presses if has_tv else None)
    if not has_bonus:
        return found

    is_charted = isinstance(world, Charted)
    states = (
        _everywhere(keys[1], world, first) if is_charted else flat_steps(latest.extras["state"])
    )
    redrawn = [states]
    if has_tv:
        screen_keys = jax.random.split(keys[2], (2, len(jax.tree.leaves(states)[0])))
        redrawn = [jax.vmap(partial(_with_new_screen, world))(each, states) for each in screen_keys]
        screens, shows = (jax.vmap(read)(redrawn[0]) for read in (world.noise, world.is_visible))
        found = found._replace(screens=screens, shows=shows)
    if encode := getattr(parts.bonus, "encode", None):
        obs = jax.vmap(jax.vmap(world.observe))(_stacked(redrawn))
        each = jax.vmap(
            lambda state: jax.vmap(lambda batch: encode(state, batch))(obs), axis_size=2
        )
        found = found._replace(features=each(_stacked([trained, untrained])))
    params = jax.tree.map(lambda leaf: leaf[-1], policies)
    return found._replace(
        places=jax.vmap(places.place)(states) if places.exist else None,
        pay=_pay(keys[3], parts, params, trained, redrawn[0]),
    )


def tried_actions(world: Any) -> dict[str, Any]:
    """By name. A continuous entry is tried at each of its two ends, with the others midway."""
    inner = world.world if isinstance(world, WithTV) else world
    spec = inner.action_spec
    if isinstance(spec, Discrete):
        actions, names = (
            np.arange(spec.count, dtype=np.int32),
            [f"action {n}" for n in range(spec.count)],
        )
    else:
        entries = math.prod(spec.shape)
        actions = spec.from_unit(jnp.asarray(np.kron(np.eye(entries), [[1], [-1]]), jnp.float32))
        names = [f"entry {n} {end}" for n in range(entries) for end in ("high", "low")]
    given: Any = getattr(getattr(inner, "unwrapped", inner), "action_names", ())
    names = given if len(set(given)) == len(names) and "press" not in given else names
    if inner is not world:
        actions = world.button.joined(jnp.asarray(actions), False)
    named = dict(zip(names[:_MOST_ACTIONS], actions, strict=False))
    return named | ({} if inner is world else {"press": np.asarray(world.press, actions.dtype)})


def _play(key: Array, parts: Parts, policies: PyTree) -> tuple[PyTree, Transition]:
    """A first state, and steps that lead with `[policy, time, episode]`, all on its level."""
    world, policy = parts.world, parts.agent.make_policy()
    count, length = _FEW_EPISODES, FILM_STEPS
    if isinstance(world, Charted):
        count, length = EPISODES, min(episode_length_of(world) or _LONGEST_PLAY, _LONGEST_PLAY)
    reset_key, *keys = jax.random.split(key, 3)
    episodes: Episodes = begin(reset_key, world, policy, count)[0]
    if has_levels(world):
        episodes = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf[:1], leaf.shape), episodes)

    def steps_of(params: PyTree) -> Transition:
        return collect_rollout((keys[0], keys[1]), world, policy, params, episodes, length)[1].steps

    return jax.tree.map(lambda leaf: leaf[0], episodes.worlds), jax.lax.map(steps_of, policies)


def _count(world: Any, chart: Any, steps: Transition) -> tuple[Array, Array]:
    """The visits and the presses of each first episode."""
    ended = steps.terminated | steps.truncated
    counts = (ended.cumsum(axis=0) == ended).astype(jnp.float32)
    cells = jax.vmap(jax.vmap(Places(world).place))(steps.extras["next_state"]).astype(jnp.int32)
    visits = jnp.zeros(chart.tiles.shape, jnp.float32).at[cells[..., 0], cells[..., 1]].add(counts)
    pressed = world.button.is_pressed(steps.action) if isinstance(world, WithTV) else False
    return visits, counts.sum(where=pressed)


def _film(parts: Parts, steps: Transition, bonus_state: PyTree) -> Film:
    world, states, has_tv = parts.world, steps.extras["next_state"], isinstance(parts.world, WithTV)
    place = picture = None
    if isinstance(world, Charted) and not has_levels(world):
        place = jax.vmap(world.place)(states)
    elif isinstance(getattr(world, "unwrapped", world), Renders):
        picture = render_frames(world, states, _PICTURE_SCALE)
    else:
        observe = (lambda state: world.world.observe(state.world)) if has_tv else world.observe
        picture = as_one_array(jax.vmap(observe)(states))
    return Film(
        steps.terminated | steps.truncated,
        steps.extras["reward"],
        None if isinstance(parts.bonus, NoBonus) else TrainedBonus(parts.bonus, bonus_state)(steps),
        world.button.is_pressed(steps.action) if has_tv else None,
        jax.vmap(world.noise)(states) if has_tv else None,
        place,
        picture,
    )


def _with_new_screen(world: WithTV, key: Array, state: PyTree) -> PyTree:
    """After some presses, since a TV may begin blank, and a move, since a press may hide all."""
    reset_key, step_key, move_key = jax.random.split(key, 3)

    def act(screen: PyTree, drawn: tuple[Array, Array]) -> tuple[PyTree, None]:
        key, action = drawn
        keys = world.tv.keys_for(jax.random.fold_in(key, 0), key)
        return world.tv.step(keys, screen, action, world.button.is_pressed(action)), None

    moves = world.world.action_spec.sample(move_key, (_PRESSES + 1,))
    actions = world.button.joined(moves, True).at[-1].set(world.button.joined(moves, False)[-1])
    steps = jax.random.split(step_key, len(actions)), actions
    return state._replace(tv=jax.lax.scan(act, world.tv.reset(reset_key), steps)[0])


def _everywhere(key: Array, world: Any, first: PyTree) -> PyTree:
    """`STATES` states, spread evenly over the cells in which the agent can stand."""
    tiles = world.chart(first).tiles
    is_open = jnp.ravel((tiles == OPEN) | (tiles == GOAL))
    ranks = ((np.arange(STATES, dtype=np.float32) + 0.5) / STATES * is_open.sum()).astype(jnp.int32)
    cells = jnp.divmod(jnp.searchsorted(is_open.cumsum(), ranks, "right"), tiles.shape[1])
    place = jax.vmap(lambda key, cell: world.placed(first, key, cell))
    return place(jax.random.split(key, STATES), jnp.stack(cells, axis=1).astype(jnp.int32))


def _pay(key: Array, parts: Parts, params: PyTree, bonus_state: PyTree, states: PyTree) -> Array:
    """For each action in each state, as the first step of an episode."""
    world, bonus, policy = parts.world, parts.bonus, parts.agent.make_policy()
    actions = jnp.stack(list(tried_actions(world).values()))

    def in_state(given: tuple[Array, PyTree]) -> Array:
        key, state = given
        obs = policy_inputs(world, policy, with_batch_axis(state))
        first_memory = with_batch_axis(policy.first_memory())
        outputs = policy.apply(params, world.action_spec, first_memory, obs)[1]
        told = jax.tree.map(lambda leaf: leaf[0], outputs.distribution.normalized().extras())
        memory = bonus.begin_episode(bonus_state, world.observe(state))

        def after(action: Array) -> Array:
            following, step = world.step(key, state, action)
            taken = rendered(world, Experience(state, action, following, *step[1:]))
            taken = taken._replace(extras=taken.extras | told)
            return checked_reward(bonus, bonus.reward, bonus_state, memory, taken)[1]

        return jax.vmap(after)(actions)

    count = len(jax.tree.leaves(states)[0])
    at_once = math.gcd(count, _STATES_AT_ONCE)  # a remainder would be compiled apart
    return jax.lax.map(in_state, (jax.random.split(key, count), states), batch_size=at_once)


def _stacked(trees: list[PyTree]) -> PyTree:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)
