"""What the adapters ask of a bonus or a TV."""

import abc
import os
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from jaxtv.config.options import Option
from jaxtv.interop.wrapping.facts import Facts
from jaxtv.types import PyTree


class Outcome(NamedTuple):
    """Of one step. Each array leads with `[environment]`."""

    obs: PyTree  # the true successors
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    stepped: np.ndarray  # false where the step was only a reset


class Addition(abc.ABC):
    """Its arrays are NumPy's, and lead with `[environment]`."""

    observation_space: Any  # of one wrapped environment
    action_space: Any
    changes_observations = False

    def __init__(self, facts: Facts, seed: int | None, device: Any) -> None:
        self.facts, self.observation_space = facts, facts.observation_space
        self.action_space = facts.action_space
        self._own_seed = None if seed is None else Option(int, minimum=0).read("seed", seed)
        self._generator = np.random.default_rng(self._own_seed)
        # JAX would take three quarters of a GPU as soon as it is first used.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if isinstance(device, str):
            device = Option(Literal["cpu", "gpu", "tpu"]).read("device", device)
        self._device = device

    @property
    def device(self) -> Any:
        """Looked up late, since a process cannot fork its workers once JAX has started."""
        return jax.devices(self._device)[0] if isinstance(self._device, str) else self._device

    def seed(self, seed: Any) -> None:
        """Follows the seed that the environments get, unless it has its own."""
        seeds = [each for each in np.ravel(seed) if each is not None]
        if seeds and self._own_seed is None:
            # The last entry parts its numbers from those of an environment with the same seed.
            self._generator = np.random.default_rng([*seeds, 1])

    def for_world(self, actions: Any) -> Any:
        """The actions that the environments take."""
        return actions

    @abc.abstractmethod
    def begin(self, obs: PyTree, where: np.ndarray) -> PyTree:
        """Episodes begin at `obs`, in some environments. It gives what the agent sees in all."""

    @abc.abstractmethod
    def step(self, actions: Any, outcome: Outcome) -> tuple[Outcome, dict[str, np.ndarray]]:
        """The outcome for the agent, and entries for `info`."""

    def _key_data(self) -> np.ndarray:
        return self._generator.integers(2**32, size=2, dtype=np.uint32)


MakeAddition = Callable[[Facts], Addition]


def as_key(data: Any) -> jax.Array:
    return jax.random.wrap_key_data(data, impl="threefry2x32")
