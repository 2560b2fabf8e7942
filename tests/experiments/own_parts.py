"""A user's parts, for the tests beside this file."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from jaxtv import option
from jaxtv.agents import Agent, Categorical, Outputs, Policy
from jaxtv.curiosity import Bonus, Count, Episodic, Normalized, Sum
from jaxtv.envs import TV, Step, Wrapper, room
from jaxtv.types import Discrete


@dataclass(frozen=True)
class Far(Bonus):
    power: float = 2
    floor: float | None = None

    def reward(self, state, memory, step):
        return memory, abs(step.next_obs - step.obs).sum() ** self.power

    def update(self, key, state, steps):
        return state, {"power": self.power}


@dataclass(frozen=True)
class Branching(Far):
    scale: float = 1.0

    def reward(self, state, memory, step):
        return memory, jnp.float32(1 if self.scale > 0 else 0)


@dataclass(frozen=True)
class Needy(Bonus):
    weight: float

    def reward(self, state, memory, step):
        return memory, -self.weight * step.extras["log_probs"][step.action]


@jax.tree_util.register_static
@dataclass(frozen=True)
class Ring:
    cells: int = 6
    prize: float = 1.0
    action_spec = Discrete(2)

    @property
    def observation_shape(self):
        return (self.cells,)

    def reset(self, key):
        state = jnp.int32(0), jnp.int32(0)
        return state, self.observe(state)

    def step(self, key, state, action):
        state = (state[0] + 2 * action - 1) % self.cells, state[1] + 1
        return state, Step(self.observe(state), jnp.float32(self.prize), False, state[1] >= 4)

    def observe(self, state):
        return jax.nn.one_hot(state[0], self.cells)


class NumberedRing(Ring):
    state_count = property(lambda self: self.cells)

    def state_id(self, state):
        return state[0]


WIDE = Ring(cells=9)


def ring(cells=5, prize=2.0):
    return Ring(cells, prize)


def keyed_ring(key, prize=2.0):
    return Ring(5, prize)


def sized_ring(key, size, prize=2.0):
    return Ring(size, prize)


def shifted_room(key, side, row=0):
    return room(side, start=(row, 0))


def slippery_room(key, slip=0.3):
    return room(2 + int(10 * slip))


def bare_ring(cells, prize=2.0):
    assert prize > 0, "the prize must be positive"
    return Ring(cells, prize)


@dataclass(frozen=True)
class Percent(Far):
    def __post_init__(self):
        object.__setattr__(self, "power", self.power / 100)


CUBE = Percent(300.0)


@jax.tree_util.register_static
class Costly(Wrapper):
    world, observation_shape = room(2), (4,)

    def reset(self, key):
        return self.world.reset(key)

    def step(self, key, state, action):
        state, step = self.world.step(key, state, action)
        return state, step._replace(reward=step.reward - 1)

    def observe(self, state):
        return self.world.observe(state)


COMPOSED = Sum(Far(), Episodic("raw"))
CLIPPED_COUNTS = Sum(Far(), Normalized(Count(1), minimum=1.0))


@dataclass(frozen=True)
class Following(Far):
    slots: int = option(100, follows="world.episode_states")
    decay: float = option(0.25, follows="agent.discount")
    side: int = option(3, follows="world.size")


FOLLOWING = Following(slots=100)


@dataclass(frozen=True)
class Dial(TV):
    turn: float = 1.0

    def reset(self, key):
        return jnp.zeros(1, jnp.float32)

    def step(self, key, state, action, pressed):
        return state + jnp.where(pressed, self.turn, 0).astype(jnp.float32)


class Blind(Policy):
    def init(self, key, obs, action_spec):
        return jnp.zeros(action_spec.count)

    def apply(self, params, action_spec, memory, obs):
        return memory, Outputs(Categorical(jnp.tile(params, (len(obs), 1))))


@dataclass(frozen=True)
class Leaning(Agent):
    """Leans towards the actions that paid more than the mean."""

    learning_rate: float = 2.0

    def make_policy(self):
        return Blind()

    def learn(self, key, state, env, rollout):
        paid, taken = rollout.steps.extras["bonus"], rollout.steps.action
        chosen = jax.nn.one_hot(taken, env.action_spec.count)
        pull = (chosen * ((paid - paid.mean()) / (paid.std() + 1e-6))[..., None]).mean(axis=(0, 1))
        return state._replace(params=state.params + self.learning_rate * pull), {"pull": pull.max()}


@dataclass(frozen=True)
class Clashing(Leaning):
    scale: int = 1


class Undecorated(Leaning):
    learning_rate = 0.5


@dataclass(frozen=True)
class Mistyped(Far):
    slots: int = option(100, follows="world.episode_state")
