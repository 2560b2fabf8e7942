"""The same training as most people would write it in JAX, for `jit(vmap(...))`."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv.envs import Corridor, WithTV, rollout
from jaxtv.types import PyTree

TRAINING, EVALUATION, EPISODE, BATCH = 100_000, 20_000, 100, 256


class Model(nn.Module):
    @nn.compact
    def __call__(self, obs: Array, next_obs: Array) -> Array:
        encoder = nn.Sequential([nn.Dense(64), nn.elu, nn.Dense(2)])
        pair = jnp.concatenate([encoder(obs), encoder(next_obs)], axis=1)
        return nn.Dense(3)(nn.elu(nn.Dense(64)(pair)))


def train(key: Array, epochs: int = 15) -> Array:
    """The accuracy after each epoch."""
    data_key, weight_key, order_key = jax.random.split(key, 3)
    keys = jax.random.split(data_key, (TRAINING + EVALUATION) // EPISODE)
    walks = jax.vmap(lambda key: rollout(key, WithTV(Corridor()), EPISODE))(keys)
    obs, next_obs = (x.reshape(-1, x.shape[-1]) for x in (walks.obs, walks.next_obs))
    actions = walks.action.ravel()
    model, optimizer = Model(), optax.adam(3e-3)

    def loss(params: PyTree, batch: Array) -> Array:
        logits = model.apply(params, obs[batch], next_obs[batch])
        return optax.softmax_cross_entropy_with_integer_labels(logits, actions[batch]).mean()

    def step(carry: PyTree, batch: Array) -> tuple[PyTree, None]:
        params, state = carry
        updates, state = optimizer.update(jax.grad(loss)(params, batch), state)
        return (optax.apply_updates(params, updates), state), None

    def epoch(carry: PyTree, key: Array) -> tuple[PyTree, Array]:
        order = jax.random.permutation(key, TRAINING)[: TRAINING // BATCH * BATCH]
        carry, _ = jax.lax.scan(step, carry, order.reshape(-1, BATCH))
        logits = model.apply(carry[0], obs[TRAINING:], next_obs[TRAINING:])
        return carry, (logits.argmax(axis=1) == actions[TRAINING:]).mean()

    params = model.init(weight_key, obs[:1], obs[:1])
    start = params, optimizer.init(params)
    return jax.lax.scan(epoch, start, jax.random.split(order_key, epochs))[1]
