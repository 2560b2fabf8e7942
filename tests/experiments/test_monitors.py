"""What is counted over episodes equals a count made step by step, however rollouts cut them."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv.agents.monitoring import episode_totals
from jaxtv.experiments.closed_loop.monitors import Behaviour
from jaxtv.types import Transition


@pytest.mark.parametrize(("cells", "chance_of_an_end"), [(5, 0.5), (32, 0.02), (97, 0.1)])
def test_coverage_and_returns_are_those_of_the_episodes_that_ended(cells, chance_of_an_end):
    rng, shape = np.random.default_rng(0), (20, 3)
    monitor = Behaviour(SimpleNamespace(cell=lambda state: state, cell_count=cells), shape[1])
    seen, running, record = monitor.start(), jnp.zeros(shape[1]), jax.jit(monitor.record)
    visited, earned, ever = [set() for _ in range(shape[1])], np.zeros(shape[1]), set()
    for _ in range(8):
        origins, arrivals = rng.integers(cells, size=(2, *shape))
        ends, rewards = rng.random((2, *shape)) < chance_of_an_end / 2, rng.normal(size=shape)
        extras = {"state": origins, "next_state": arrivals}
        steps = Transition((), origins, (), *ends, np.ones(shape, bool), extras)
        seen, tallies = record(seen, steps)
        running, returns = episode_totals(running, jnp.asarray(rewards), steps)

        finished = []
        for time, place in np.ndindex(shape):
            visited[place] |= {origins[time, place], arrivals[time, place]}
            ever |= visited[place]
            earned[place] += rewards[time, place]
            if ends[:, time, place].any():
                finished.append((len(visited[place]), earned[place]))
                visited[place], earned[place] = set(), 0
        covered, paid = np.reshape(finished, (-1, 2)).sum(axis=0)
        assert tallies["coverage"] == (covered, len(finished))
        np.testing.assert_allclose(returns, (paid, len(finished)), atol=1e-4)
        assert monitor.evaluate(seen, ())["cumulative_coverage"] == len(ever)
