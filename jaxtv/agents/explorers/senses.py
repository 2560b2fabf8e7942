"""All that an explorer is told about its world, and how that becomes a hypervector."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_real
from jaxtv._util.pytrees import register_dataclass
from jaxtv.envs import WithTV
from jaxtv.errors import InputError
from jaxtv.types import PyTree
from jaxtv.vsa import bundle, normalize
from jaxtv.vsa.algebra import PRECISION

_TRIES = 64


class Sensation(NamedTuple):
    """One state, as it is sensed."""

    place: Array  # [] int32, the world's `state_id`
    screen: Array  # [bits] bool; empty without a TV


class Lookahead(NamedTuple):
    """What lies one action away. Each field leads with `[actions]`."""

    sensed: Sensation  # of a noisy world, a likely sample: not what will happen
    allowed: Array  # bool: a press, or a move that no wall blocks
    visits: Array  # int32, how often the agent has been in that place


def sense(env: Any, state: PyTree) -> Sensation:
    screen = env.screen(state) if isinstance(env, WithTV) else jnp.zeros(0)
    return Sensation(jnp.asarray(env.state_id(state), jnp.int32), screen > 0)


def look_ahead(key: Array, env: Any, state: PyTree, visits: Array) -> Lookahead:
    """Tries every action with the agent's own `key`, which knows nothing of the world's noise."""
    actions = jnp.arange(env.action_spec.count, dtype=jnp.int32)

    def attempt(key: Array, action: Array) -> Sensation:
        return sense(env, env.step(key, state, action)[0])

    def likeliest_move(key: Array, action: Array) -> Sensation:
        """One try could slip, and pass an open way off as a wall."""
        tries = jax.vmap(attempt, (0, None))(jax.random.split(key, _TRIES), action)
        votes = (tries.place[:, None] == tries.place[None, :]).sum(axis=1)
        best = jnp.where(tries.place != env.state_id(state), votes, 0).argmax()
        return jax.tree.map(lambda tried: tried[best], tries)

    keys = jax.random.split(key, len(actions))
    is_sure = _ignores_key(lambda key: attempt(key, actions[0]).place, keys)
    sensed = jax.vmap(attempt if is_sure else likeliest_move)(keys, actions)
    allowed = sensed.place != env.state_id(state)
    if isinstance(env, WithTV):
        allowed |= actions == env.press
    return Lookahead(sensed, allowed, visits[sensed.place])


def _ignores_key(function: Callable[[Array], Array], keys: Array) -> bool:
    try:
        jax.eval_shape(jax.vmap(function, out_axes=None), keys)
    except ValueError:  # the result is batched
        return False
    return True


@register_dataclass
@dataclass(frozen=True)
class StateVectors:
    """The vector of a sensation: that of its place, bundled with `tv_weight` times its screen's.

    A screen's vector is the sum of one vector per bit, negated where the bit is 0, at length 1.
    Without `bit_vectors` the agent is blind to the TV.
    """

    place_vectors: Array  # [state_count, dim], of length 1
    bit_vectors: Array | None = None  # [bits, dim]
    tv_weight: ArrayLike = 1.0

    def __call__(self, sensed: Sensation) -> Array:
        """`[..., dim]`, for sensations with any leading axes."""
        place = as_real(self.place_vectors, "place_vectors")[sensed.place]
        if self.bit_vectors is None:
            return place
        if (bits := sensed.screen.shape[-1]) != len(self.bit_vectors):
            raise InputError(f"{len(self.bit_vectors)} bit_vectors for a screen of {bits} bits")
        signs = jnp.where(sensed.screen, 1, -1).astype(place.dtype)
        screen = normalize(jnp.matmul(signs, self.bit_vectors, precision=PRECISION))
        return bundle(place, self.tv_weight * screen)

    def in_own_span(self, spanning_places: ArrayLike | None = None) -> Self:
        """The same vectors in an orthonormal basis of their span, if that halves their length.

        No cosine changes, crosstalk included, so a memory of the new length behaves as one of the
        old would and is read far faster. `spanning_places` may name places whose vectors span all.
        """
        vectors = self.place_vectors, self.bit_vectors
        places, bits = jax.tree.map(lambda rows: as_real(rows, "a vector"), vectors)
        spanning = places if spanning_places is None else places[spanning_places]
        spanning = spanning if bits is None else jnp.concatenate([spanning, bits])
        if 2 * len(spanning) > places.shape[1]:
            return self
        basis = _orthonormal_rows(spanning).T
        places, bits = jax.tree.map(
            lambda vectors: jnp.matmul(vectors, basis, precision=PRECISION), (places, bits)
        )
        return replace(self, place_vectors=places, bit_vectors=bits)


def _orthonormal_rows(rows: Array) -> Array:
    """Gram–Schmidt, twice over; a dependent row becomes zero. A batched QR can hang a CPU."""

    # A CPU is always precise, and on JAX 0.12 asking it to be makes this several times slower.
    overlaps_of = partial(
        jax.lax.platform_dependent, cpu=jnp.matmul, default=partial(jnp.matmul, precision=PRECISION)
    )

    def add(index: Array, basis: Array) -> Array:
        def remainder(row: Array) -> Array:
            return row - jnp.matmul(overlaps_of(basis, row), basis, precision=PRECISION)

        row = remainder(normalize(remainder(rows[index])))
        return basis.at[index].set(jnp.where((row * row).sum() > 0.25, normalize(row), 0))

    return jax.lax.fori_loop(0, len(rows), add, jnp.zeros_like(rows))
