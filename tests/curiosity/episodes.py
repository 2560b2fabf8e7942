"""Small episodes, and networks whose outputs are known."""

import contextlib
from dataclasses import dataclass

import jax
import jax.numpy as jnp

from jaxtv.curiosity import Bonus, score, start_scoring
from jaxtv.observations import as_vector
from jaxtv.types import Discrete, Transition

KEY, SPEC = jax.random.key(0), Discrete(2)


def path(*points, actions=None):
    """One environment that goes through the points, in one episode."""
    points = jnp.array(points, jnp.float32)[:, None]
    never = jnp.zeros((len(points) - 1, 1), bool)
    action = never.astype(int) if actions is None else jnp.array(actions)[:, None]
    ids = {"next_state_id": points[1:, :, 0].astype(int)}
    return Transition(points[:-1], action, points[1:], never, never, ~never, ids)


def fresh(bonus, size=2):
    return jax.jit(bonus.init, static_argnums=2)(KEY, jnp.zeros(size), SPEC)


@jax.jit
def raw(bonus, state, steps):
    return score(bonus, state, start_scoring(bonus, state, steps.obs[0]), steps, "none")[1][:, 0]


def constant(network, outputs):
    """The same network, made to give `outputs` whatever it sees."""
    network = jax.tree.map(jnp.zeros_like, network)
    network["params"]["mlp"]["layers"][-1]["bias"] = jnp.array(outputs, jnp.float32)
    return network


def predicting(bonus, outputs):
    state = fresh(bonus)
    return state._replace(
        params=state.params | {"forward": constant(state.params["forward"], outputs)}
    )


def passing_on(network):
    """The same network, made to give its first inputs, if they are positive, and then zeros."""
    network = jax.tree.map(jnp.zeros_like, network)
    for layer in network["params"]["mlp"]["layers"]:
        layer["weights"] = jnp.eye(*layer["weights"].shape)
    return network


def flat(steps):
    return jax.tree.map(lambda leaf: leaf[:, 0], steps)


@dataclass(frozen=True)
class Echo(Bonus):
    """Pays the sum of the successor's entries. Its state counts the steps that it learned from."""

    def init(self, key, obs, action_spec):
        return jnp.int32(0)

    def reward(self, state, memory, transition):
        return memory, as_vector(transition.next_obs, 0).sum()

    def update(self, key, state, transitions):
        return state + transitions.valid.sum(dtype=jnp.int32), {}


@contextlib.contextmanager
def compilations():
    """A list that gains an entry for each program that is compiled."""
    compiled = []

    def note(event, *_, **__):
        compiled.extend([event] if event.endswith("backend_compile_duration") else [])

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        yield compiled
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
