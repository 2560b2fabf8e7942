"""One stream, described by the rule and by each threshold."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.explorers.stopping import worth_storing
from jaxtv.experiments.stopping.config import StoppingConfig
from jaxtv.experiments.stopping.streams import (
    STATES,
    counts_of,
    description_length,
    draw_stream,
    draw_surprises,
)
from jaxtv.sweeps.compile.outputs import Curve

# In bits of surprise: one under the mildly wrong states, and the rest through both other kinds.
THRESHOLDS = (0.25, 0.75, 1.25, 2.0, 5.0, 7.0)
_CURVE_POINTS = 64


def run(key: Array, config: StoppingConfig) -> dict[str, Any]:
    """The columns of one row, as docs/guides/curious-agent.md defines them."""
    surprise_key, original_key, shifted_key, sample_key = jax.random.split(key, 4)
    surprise, shifted = draw_surprises(surprise_key), config.stream == "shifted"
    original = draw_stream(original_key, shifted=False)
    stream = draw_stream(shifted_key, shifted=True) if shifted else original
    recurrence = counts = counts_of(stream)
    if config.recurrence == "estimated":
        sample = draw_stream(sample_key, shifted, config.sample)
        recurrence = counts_of(sample) * (len(stream) / len(sample))

    def bits(stored: Array, counts: Array) -> Array:
        return description_length(stored, surprise, counts, jnp.asarray(config.storage_bits))

    def by_threshold(counts: Array) -> Array:
        return jax.vmap(lambda bar: bits(surprise > bar, counts))(jnp.array(THRESHOLDS))

    pays = worth_storing(surprise, recurrence, config.storage_bits)
    fixed, tuned = by_threshold(counts), by_threshold(counts_of(original)).argmin()

    # A state leaves the frontier when it is first met, and stored.
    met_at = jnp.full(STATES, jnp.inf).at[stream].min(jnp.arange(1.0, len(stream) + 1))
    # Most are met early, so the curve is denser there.
    times = jnp.round(len(stream) * jnp.linspace(0, 1, _CURVE_POINTS) ** 1.8).astype(jnp.int32)
    frontier = (pays[None, :] & (met_at[None, :] > times[:, None])).sum(axis=1)
    return {
        "bits_rule": bits(pays, counts),
        "bits_best_threshold": fixed.min(),
        "bits_tuned_threshold": fixed[tuned],
        "stored": frontier[0] - frontier[-1],
        "frontier_start": frontier[0],
        "frontier_end": frontier[-1],
        **{threshold_column(bar): total for bar, total in zip(THRESHOLDS, fixed, strict=True)},
        "frontier_curve": Curve(frontier, times, "encounter"),
    }


def threshold_column(threshold: float) -> str:
    return f"bits_above_{threshold:g}".replace(".", "_")
