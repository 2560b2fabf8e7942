"""A Gymnasium environment in which each step's bonus can be worked out on paper."""

import gymnasium
import numpy as np

from jaxtv.curiosity import Episodic

NEAREST = Episodic("raw")  # it pays the distance to the nearest earlier state of the episode


class Squares(gymnasium.Env):
    """Shows 0, 1, 4, 9 and so on, in one array that it overwrites. It pays the action."""

    observation_space = gymnasium.spaces.Box(0, 100, (1,))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, length=3, terminates=True):
        self.length, self.terminates, self.obs = length, terminates, np.zeros(1, "f")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.obs = 0, np.zeros(1, "f")
        return self.obs, {}

    def step(self, action):
        self.time += 1
        self.obs[0], ends = self.time**2, self.time == self.length
        return self.obs, float(action), ends and self.terminates, ends and not self.terminates, {}


PAIR = [lambda: Squares(2), lambda: Squares(3, terminates=False)]
