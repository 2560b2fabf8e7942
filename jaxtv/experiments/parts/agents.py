"""The learners that `--agent` names. Their options have plain names, such as `learning_rate`."""

from jaxtv.agents import Agent
from jaxtv.catalogs import Catalog
from jaxtv.parts import PartKind

AGENTS = {"ppo": "jaxtv.agents:PPO"}
CATALOG = Catalog("agent", Agent, AGENTS, "")
AGENT = PartKind("agent", "", CATALOG.spelled, CATALOG.offered)
