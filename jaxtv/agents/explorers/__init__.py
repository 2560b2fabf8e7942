"""Agents that explore without a gradient."""

from jaxtv.agents.explorers.greedy import CountExplorer, CuriousExplorer, RandomExplorer

__all__ = ["CountExplorer", "CuriousExplorer", "RandomExplorer"]
