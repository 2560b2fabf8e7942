"""What an agent asks of a policy."""

import abc
from typing import Any, NamedTuple

import jax
from jax import Array

from jaxtv._util.pytrees import select
from jaxtv.agents.policies.distributions import Distribution, DistributionLayer, distribution_for
from jaxtv.errors import InputError
from jaxtv.types import ActionSpec, PyTree


class Outputs(NamedTuple):
    """What a policy makes of a batch of observations."""

    distribution: Distribution
    values: Any = ()  # PPO needs [batch, 2]: of the world's reward, and of the bonus


class Policy(abc.ABC):
    """A network that acts, and may estimate values. Subclass it as a frozen dataclass.

    `Feedforward` and `Recurrent` make one from any Flax module.
    """

    @abc.abstractmethod
    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        """The first parameters, for observations like the one `obs`."""

    @abc.abstractmethod
    def apply(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree
    ) -> tuple[PyTree, Outputs]:
        """One step of a batch of episodes: their next memories, and the outputs."""

    def first_memory(self) -> PyTree:
        """What one episode starts with."""
        return ()

    def unroll(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree, ended: Array
    ) -> Outputs:
        """`apply` along `[time, batch]`. The memory starts again after a step that `ended`."""

        def advance(memory: PyTree, step: tuple[PyTree, Array]) -> tuple[PyTree, Outputs]:
            memory, outputs = self.apply(params, action_spec, memory, step[0])
            return select(step[1], self.first_memory(), memory), outputs

        return jax.lax.scan(advance, memory, (obs, ended))[1]

    @property
    def reads_codes(self) -> bool:
        """Whether `apply` also takes a `Coded` observation."""
        return False

    def prepared(self, params: PyTree, obs: PyTree) -> PyTree:
        """`params`, with whatever `apply` need not work out again at each step of a rollout."""
        return params

    def after_seeing(self, params: PyTree, obs: PyTree) -> PyTree:
        """`params` once the agent has learned from a flat batch of `obs`, for any statistics."""
        return params


def only_params(variables: PyTree) -> PyTree:
    if others := sorted(variables.keys() - {"params"}):
        raise InputError(f"a policy's module may have params only, and this has {others[0]}")
    return variables


def checked_outputs(outputs: Any, action_spec: ActionSpec, batch: int) -> Outputs:
    """For a module with heads of its own. Call it inside a compact module."""
    actions = distribution_for(action_spec).width(action_spec)
    shapes = [list(getattr(each, "shape", ())) for each in outputs]
    if shapes != [[batch, actions], [batch, 2]]:
        raise InputError(
            f"a policy's module must give features, or logits or means [batch, {actions}] and two "
            f"values [batch, 2], of the reward and of the bonus: for a batch of {batch}, {shapes}"
        )
    return Outputs(DistributionLayer(action_spec, name="spread")(outputs[0]), outputs[1])
