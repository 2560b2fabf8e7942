"""What a frozen encoder holds: content, change, position and sensitivity."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.envs import Arm, Experience
from jaxtv.envs.tvs.wrapper import TVState
from jaxtv.experiments.noisy_tv.config import NoisyTVConfig
from jaxtv.experiments.noisy_tv.data import UniformStates, encoder_inputs, make_world
from jaxtv.learning.blocks import map_in_blocks
from jaxtv.probes import Score, logistic_probe, mlp_probe, pair_probe, sensitivity

MLP_BITS = 8
SCATTER_SIZE = 1000
_linear_probe = functools.partial(logistic_probe, standardize=False)  # as published


def read_out(
    key: Array,
    config: NoisyTVConfig,
    encode: Callable[[Array], Array],
    uniform: UniformStates,
    steps: Experience,
) -> tuple[dict[str, Array], dict[str, Array], Array]:
    """The scores of one encoder, their chance levels, and φ of the first uniform states."""
    env = make_world(config)
    full = config.probes == "full"
    groups = [*uniform, steps.state, steps.next_state] if full else list(uniform)
    phi, phi_redrawn, phi_moved, *phi_steps = _encode_groups(
        lambda states: encode(encoder_inputs(config, states)), groups
    )
    unblocked = uniform.moved.world.position != uniform.state.world.position
    ratio, tv_term, move_term = sensitivity(phi, phi_redrawn, phi_moved, unblocked)
    scores = {"sensitivity": ratio, "sensitivity_tv": tv_term, "sensitivity_move": move_term}
    if not full:
        return scores, {}, phi[:SCATTER_SIZE]

    content_key, change_key = jax.random.split(key)
    by_rollout = config.probe_data == "rollout"
    features, states = (phi_steps[0], steps.state) if by_rollout else (phi, uniform.state)
    bits = jax.vmap(env.screen)(states)

    def ask(question: tuple[Array, ...]) -> Score:
        applies, *pair_and_target = question
        same_key = jax.random.clone(change_key)
        missing = Score(*jnp.full(2, jnp.nan, jnp.float32))
        return jax.lax.cond(
            applies, lambda: pair_probe(same_key, *pair_and_target), lambda: missing
        )

    # The two pair probes differ in their data alone, so they share their compiled code.
    redrawn = jnp.arange(len(phi)) % 2 == 1
    change = config.tv == Arm.slot.value, phi_steps[0], phi_steps[1], steps.action == env.press
    control = True, phi, jnp.where(redrawn[:, None], phi_redrawn, phi), redrawn
    pairs = jax.lax.map(ask, tuple(map(jnp.array, zip(change, control, strict=True))))
    probed = {
        "content_linear": _linear_probe(features, bits),
        "content_mlp": mlp_probe(content_key, features, bits[:, :MLP_BITS]),
        "change": Score(pairs.accuracy[0], pairs.chance[0]),
        "change_control": Score(pairs.accuracy[1], pairs.chance[1]),
        "position": _linear_probe(features, states.world.position, classes=config.cells),
    }
    scores = {name: score.accuracy.mean() for name, score in probed.items()} | scores
    chances = {f"{name}_chance": score.chance.mean() for name, score in probed.items()}
    return scores, chances, phi[:SCATTER_SIZE]


def _encode_groups(encode: Callable[[TVState], Array], groups: list[TVState]) -> list[Array]:
    """Encodes equally large groups of states through one compiled copy of the encoder."""
    joined = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *groups)
    return jnp.split(map_in_blocks(encode, joined), len(groups))
