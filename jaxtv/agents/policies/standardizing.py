"""Any policy, on observations that are standardised by their running mean and spread."""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.policies.policy import Outputs, Policy
from jaxtv.learning.moments import Moments
from jaxtv.observations import as_float, with_batch_axis
from jaxtv.types import ActionSpec, Continuous, PyTree

_CLIP = 10
_KEPT = "observation_moments"


@dataclass(frozen=True)
class Standardizing(Policy):
    """Each entry is standardised by all rollouts so far, and clipped to ±10. Images are left alone.

    The statistics are among the `params`, so that a stored policy is whole, and have no gradient.
    They change between updates only, so a policy learns on the inputs that it acted on.

    Attributes:
        is_on: With `auto`, it is on for continuous actions.
    """

    policy: Policy
    is_on: Literal["auto"] | bool = True

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        params = self.policy.init(key, obs, action_spec)
        if not is_on_for(self.is_on, action_spec):
            return params
        parts = _vectors(as_float(with_batch_axis(obs)))
        moments = {name: Moments.empty(part.shape[1:])._asdict() for name, part in parts.items()}
        return {"policy": params, _KEPT: moments} if moments else params

    def apply(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree
    ) -> tuple[PyTree, Outputs]:
        params, obs = _standardized(params, obs, leading=1)
        return self.policy.apply(params, action_spec, memory, obs)

    def first_memory(self) -> PyTree:
        return self.policy.first_memory()

    def unroll(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree, ended: Array
    ) -> Outputs:
        params, obs = _standardized(params, obs, leading=2)
        return self.policy.unroll(params, action_spec, memory, obs, ended)

    @property
    def reads_codes(self) -> bool:
        return self.policy.reads_codes

    def prepared(self, params: PyTree, obs: PyTree) -> PyTree:
        if not _has_moments(params):
            return self.policy.prepared(params, obs)
        return params | {"policy": self.policy.prepared(*_standardized(params, obs, leading=1))}

    def after_seeing(self, params: PyTree, obs: PyTree) -> PyTree:
        inner, standardized = _standardized(params, obs, leading=1)
        inner = self.policy.after_seeing(inner, standardized)
        if not _has_moments(params):
            return inner
        moments = {
            name: Moments(**params[_KEPT][name]).add(part, jnp.ones(len(part), bool))._asdict()
            for name, part in _vectors(as_float(obs)).items()
        }
        return {"policy": inner, _KEPT: moments}


def is_on_for(switch: Literal["auto"] | bool, action_spec: ActionSpec) -> bool:
    return isinstance(action_spec, Continuous) if switch == "auto" else switch


def with_entry(params: PyTree, name: str, value: Array) -> PyTree:
    """With a new value for one of the inner policy's parameters."""
    if _has_moments(params):
        return params | {"policy": params["policy"] | {name: value}}
    return params | {name: value}


def _has_moments(params: PyTree) -> bool:
    return isinstance(params, dict) and _KEPT in params


def _vectors(batch: PyTree) -> dict[str, Array]:
    """The parts that are no images, by their place."""
    return {f"part_{n}": part for n, part in enumerate(jax.tree.leaves(batch)) if part.ndim != 4}


def _standardized(params: PyTree, obs: PyTree, leading: int) -> tuple[PyTree, PyTree]:
    """The inner policy's parameters, and what it sees."""
    if not _has_moments(params):
        return params, obs
    parts, structure = jax.tree.flatten(as_float(obs, leading))
    for place, part in enumerate(parts):
        if kept := params[_KEPT].get(f"part_{place}"):
            moments = Moments(**jax.lax.stop_gradient(kept))
            mean, scale = (jnp.broadcast_to(x, part.shape) for x in (moments.mean, moments.scale))
            parts[place] = jnp.clip((part - mean) / scale, -_CLIP, _CLIP)
    return params["policy"], jax.tree.unflatten(structure, parts)
