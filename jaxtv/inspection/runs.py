"""`open_run`: a row's world, policy and bonus, ready to call."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import jax
from jax import Array

from jaxtv.agents.collecting import begin, collect_rollout
from jaxtv.config.options import Option
from jaxtv.curiosity import Bonus, score, start_scoring
from jaxtv.errors import InputError
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.experiments.closed_loop.assembly import build_agent
from jaxtv.inspection.stored import Row, StoredRuns, closed_loop_of, parts_of, untrained
from jaxtv.types import PyTree, Transition


@dataclass(frozen=True)
class TrainedBonus:
    """A `Bonus` as its `method`, with the `state` that it has learned."""

    method: Bonus
    state: PyTree

    def __call__(self, steps: Transition) -> Array:
        """The raw reward of each of `steps`, `[time]`. An episode begins at the first."""
        if steps.valid.ndim != 1:
            raise InputError("give one environment's steps, [time], or vmap this over several")
        steps = jax.tree.map(lambda leaf: leaf[:, None], steps)
        carry = start_scoring(self.method, self.state, jax.tree.map(lambda x: x[0], steps.obs))
        return score(self.method, self.state, carry, steps, "none")[1][:, 0]

    def encode(self, obs: PyTree) -> Array:
        """Its features, for a batch of observations."""
        if not hasattr(self.method, "encode"):
            raise InputError(f"{type(self.method).__name__} has no features")
        return self.method.encode(self.state, obs)


@dataclass(frozen=True)
class Run:
    """A finished run.

    Attributes:
        config: For a row of the gauntlet, that of the closed loop which trains alike.
        world: The one that it trained in, with its TV.
        policy: `(key, obs) -> action`, or one `WithMemory`, as `jaxtv.envs.rollout` takes it.
        params: The policy's.
        code_change: A sentence on how the code differs from what made the row, or `None`.
    """

    config: ClosedLoopConfig
    seed: int
    world: Any
    policy: Any
    bonus: TrainedBonus
    params: PyTree
    code_change: str | None

    def play(self, key: Array, steps: int) -> Transition:
        """From a reset. The `extras` are those of training, but that the `bonus` is raw."""
        steps = Option(int, minimum=1).read("steps", steps)
        policy, (reset_key, *keys) = (
            build_agent(self.config).make_policy(),
            jax.random.split(key, 3),
        )

        @jax.jit
        def played(params: PyTree) -> Transition:
            episodes = begin(reset_key, self.world, policy, 1)[0]
            rollout = collect_rollout(tuple(keys), self.world, policy, params, episodes, steps)[1]
            taken = jax.tree.map(lambda leaf: leaf[:, 0], rollout.steps)
            return taken._replace(extras=taken.extras | {"bonus": self.bonus(taken)})

        return played(self.params)


def open_run(folder: str | os.PathLike[str], row: Row) -> Run:
    """The parts of one run of the closed loop or the gauntlet. It warns if their code has changed.

    Args:
        folder: Where the sweep wrote. Any module of yours that the row names is imported.
        row: A row of its table, or a dict with a seed and enough options to single one out.
    """
    runs = StoredRuns(folder)
    run = runs.find(row)
    parts = parts_of(run.point.config, run.seed)
    trained = runs.trained(run, jax.eval_shape(lambda: untrained(parts, run.seed)))
    if change := runs.change(run):
        warnings.warn(change, stacklevel=2)
    params, bonus = trained["params"], TrainedBonus(parts.bonus, trained["bonus_state"])
    policy, config = parts.agent.policy(parts.world, params), closed_loop_of(run.point.config)
    return Run(config, run.seed, parts.world, policy, bonus, params, change)
