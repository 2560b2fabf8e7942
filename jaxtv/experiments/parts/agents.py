"""The learners that `--agent` names. Their options have plain names, such as `learning_rate`."""

from jaxtv.agents import Agent
from jaxtv.config.catalogs import Catalog

AGENTS = {"ppo": "jaxtv.agents:PPO", "pqn": "jaxtv.agents:PQN"}
AGENT_KIND = Catalog("agent", prefix="", short_names={}, base=Agent, built_in=AGENTS)
