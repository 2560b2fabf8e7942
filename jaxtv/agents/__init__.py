"""PPO, agents that explore without a gradient, and the rule that tells those when to stop."""

from jaxtv.agents.explorers.forager import Foraging, forage
from jaxtv.agents.explorers.greedy import CountExplorer, CuriousExplorer, RandomExplorer
from jaxtv.agents.explorers.planner import Planner
from jaxtv.agents.explorers.senses import Lookahead, Sensation, StateVectors
from jaxtv.agents.explorers.stopping import StoppingRule, surprise, worth_storing
from jaxtv.agents.explorers.walks import Choice, Explorer, Walk, explore
from jaxtv.agents.ppo.algorithm import PPO, PPOState
from jaxtv.agents.ppo.evaluation import Evaluation
from jaxtv.agents.ppo.feedforward import Feedforward
from jaxtv.agents.ppo.policy import Policy
from jaxtv.agents.ppo.records import Monitor, Training
from jaxtv.agents.ppo.recurrent import Recurrent
from jaxtv.tallies import Tally

__all__ = [
    "PPO",
    "Choice",
    "CountExplorer",
    "CuriousExplorer",
    "Evaluation",
    "Explorer",
    "Feedforward",
    "Foraging",
    "Lookahead",
    "Monitor",
    "PPOState",
    "Planner",
    "Policy",
    "RandomExplorer",
    "Recurrent",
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
