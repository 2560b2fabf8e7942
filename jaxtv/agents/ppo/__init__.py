"""PPO and its policies."""

from jaxtv.agents.ppo.algorithm import PPO

__all__ = ["PPO"]
