"""Draws the gallery of docs/guides/tvs.md: five steps in four rooms, under each published TV.

python -m scripts.findings.gallery
"""

from pathlib import Path

import jax
import jax.numpy as jnp
from matplotlib.figure import Figure

from jaxtv import envs
from jaxtv.envs.tvs.names import TVS

FIGURES = Path(__file__).parents[2] / "docs" / "figures"
ACTIONS = {"right": 2, "down": 0, "press": 4}
PATH = "down", "right", "press", "press", "down"
SCALE = 5


def strip(tv: envs.TV) -> Figure:
    env = envs.WithTV(envs.Pixels(envs.four_rooms(6, start=(0, 1)), SCALE), tv, scale=SCALE)
    state, obs = env.reset(jax.random.key(0))
    views = [obs]
    for key, action in zip(jax.random.split(jax.random.key(1), len(PATH)), PATH, strict=True):
        state, step = jax.jit(env.step)(key, state, jnp.int32(ACTIONS[action]))
        views.append(step.obs)
    figure = Figure((7.2, 0.3 + 1.15 * obs.shape[0] / obs.shape[1]), layout="constrained")
    for panel, view, title in zip(figure.subplots(1, 6), views, ["start", *PATH], strict=True):
        panel.imshow(view[..., 0], cmap="gray", vmin=-0.15, vmax=1)
        panel.set_title(title, fontsize=9)
        panel.axis("off")
    return figure


if __name__ == "__main__":
    for name, kind in TVS.items():
        tv = envs.Sticky(chance=1.0) if name == "sticky" else kind()
        strip(tv).savefig(FIGURES / f"tv_{name}.png", dpi=90)
