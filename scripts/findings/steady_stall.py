"""Trains `steady` in the gauntlet's `goal` under `drift`, and draws where the agent ends up going.

    python -m scripts.findings.steady_stall SEED

Seed 2 is the one that stalls in the scorecard. A CPU that rounds otherwise may not repeat that.
"""

import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import matplotlib
import numpy as np
from matplotlib.figure import Figure

import jaxtv
from jaxtv.agents.ppo.collector import begin, collect_rollout
from jaxtv.agents.ppo.feedforward import Feedforward
from jaxtv.curiosity import Steady
from jaxtv.curiosity.learned import LearnedState
from jaxtv.curiosity.memories import SoftCounts
from jaxtv.experiments import gauntlet
from jaxtv.experiments.closed_loop import world_of
from jaxtv.experiments.gauntlet.protocol import init
from jaxtv.reports.drawing import STYLE
from scripts.findings.scorecard import FIGURES, without_references

CELL: dict[str, Any] = {"bonus": "steady", "task": "goal", "tv": "drift", "coefficient": 0.1}
EPISODES = 256


def trained(seed: int) -> tuple[Any, Any, LearnedState]:
    """The world, the policy's weights and the bonus's state."""
    folder, key = Path(f"results/steady-stall-{seed}"), jax.random.key(seed)
    row = jaxtv.sweep(without_references, points=[CELL], seeds=[seed], out=folder).iloc[0]
    config = gauntlet.GauntletConfig(**CELL)
    state = jax.eval_shape(lambda: init(key, config)[0])
    like = {"params": state.params, "bonus_state": state.bonus_state}
    kept = jax.tree.map(jnp.asarray, jaxtv.load_artifacts(folder, row, like))
    return world_of(key, config.closed_loop()), kept["params"], kept["bonus_state"]


def shortest_way(grid: Any) -> jax.Array:
    """The cells after the start, up to the goal."""
    distances, way = grid.distances(), [grid.goal]
    while distances[way[-1]] > 1:
        neighbours = grid.successors[way[-1]]
        way.append(neighbours[distances[neighbours].argmin()])
    return jnp.array(way[::-1])


def main(seed: int) -> None:
    env, params, state = trained(seed)
    grid, policy, memory, key = env.world, Feedforward(), SoftCounts(), jax.random.key(0)
    first, second = jax.random.split(key)
    episodes = begin(key, env, policy, EPISODES)[0]
    rollout = collect_rollout((first, second), env, policy, params, episodes, grid.episode_length)
    walks = rollout[1].steps.extras["next_state"].world.position.T
    cells, start = jnp.arange(grid.state_count), env.reset(key)[0]
    visited = (walks[..., None] == cells).any(axis=1)
    under_one_screen = jax.vmap(
        lambda cell: env.observe(start._replace(world=grid.moved_to(start.world, cell)))
    )
    features = Steady().encode(state, under_one_screen(cells))

    def pay(walk: jax.Array) -> jax.Array:
        contents = memory.start(features[grid.start], state.kept)
        return jax.lax.scan(memory.visit, contents, features[walk])[1].mean()

    print(f"cells per episode: {visited.sum(axis=1).mean():.1f}")
    print(f"mean reward on its own walks: {jax.vmap(pay)(walks).mean():.2f}")
    print(f"mean reward on a shortest way to the goal: {pay(shortest_way(grid)):.2f}")
    gaps = jnp.linalg.norm(features[:, None] - features[grid.successors], axis=-1)
    nearest = gaps.min(axis=1, where=grid.successors != cells[:, None], initial=np.inf)
    maps = {
        "Share of episodes that enter a cell": (visited.mean(axis=0), 1),
        "Distance to the nearest neighbour's\nfeatures, in radii ℓ": (
            nearest / (memory.radius * state.kept),
            3,
        ),
    }
    with matplotlib.rc_context(STYLE):
        figure = Figure((7.5, 3.3), layout="constrained")
        for panel, (title, (values, top)) in zip(figure.subplots(1, 2), maps.items(), strict=True):
            figure.colorbar(panel.imshow(values.reshape(grid.shape), vmin=0, vmax=top))
            for name, cell in {"S": grid.start, "G": grid.goal}.items():
                row, column = divmod(int(cell), grid.shape[1])
                panel.text(column, row, name, color="red", ha="center", va="center", weight="bold")
            panel.set_title(title)
            panel.set_axis_off()
        figure.savefig(FIGURES / "steady_stall.png", dpi=130)


if __name__ == "__main__":
    main(int(sys.argv[1]))
