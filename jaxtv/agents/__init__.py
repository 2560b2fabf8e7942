"""Agents that learn from a bonus, and explorers that need no gradient."""

from jaxtv.agents.agent import Agent, AgentState
from jaxtv.agents.collecting import Rollout
from jaxtv.agents.evaluation import Evaluation
from jaxtv.agents.explorers.forager import Foraging, forage
from jaxtv.agents.explorers.greedy import CountExplorer, CuriousExplorer, RandomExplorer
from jaxtv.agents.explorers.planner import Planner
from jaxtv.agents.explorers.senses import Lookahead, Sensation, StateVectors
from jaxtv.agents.explorers.stopping import StoppingRule, surprise, worth_storing
from jaxtv.agents.explorers.walks import Choice, Explorer, Walk, explore
from jaxtv.agents.monitoring import Monitor, Training
from jaxtv.agents.policies.distributions import Categorical, Gaussian
from jaxtv.agents.policies.feedforward import Feedforward
from jaxtv.agents.policies.policy import Outputs, Policy
from jaxtv.agents.policies.recurrent import Recurrent
from jaxtv.agents.ppo import PPO
from jaxtv.agents.pqn import PQN
from jaxtv.tallies import Tally

__all__ = [
    "PPO",
    "PQN",
    "Agent",
    "AgentState",
    "Categorical",
    "Choice",
    "CountExplorer",
    "CuriousExplorer",
    "Evaluation",
    "Explorer",
    "Feedforward",
    "Foraging",
    "Gaussian",
    "Lookahead",
    "Monitor",
    "Outputs",
    "Planner",
    "Policy",
    "RandomExplorer",
    "Recurrent",
    "Rollout",
    "Sensation",
    "StateVectors",
    "StoppingRule",
    "Tally",
    "Training",
    "Walk",
    "explore",
    "forage",
    "surprise",
    "worth_storing",
]
