"""Bonuses, and the models that they are built from. They know no world."""

from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.bonuses.aleatoric import Aleatoric
from jaxtv.curiosity.bonuses.cfn import CFN
from jaxtv.curiosity.bonuses.count import Count
from jaxtv.curiosity.bonuses.deir import DEIR
from jaxtv.curiosity.bonuses.disagreement import Disagreement
from jaxtv.curiosity.bonuses.drnd import DRND
from jaxtv.curiosity.bonuses.e3b import E3B
from jaxtv.curiosity.bonuses.etd import ETD
from jaxtv.curiosity.bonuses.familiarity import Familiarity
from jaxtv.curiosity.bonuses.hindsight import Hindsight
from jaxtv.curiosity.bonuses.icm import ICM
from jaxtv.curiosity.bonuses.ngu import NGU
from jaxtv.curiosity.bonuses.none import NoBonus
from jaxtv.curiosity.bonuses.noveld import NovelD
from jaxtv.curiosity.bonuses.progress import Progress
from jaxtv.curiosity.bonuses.re3 import RE3
from jaxtv.curiosity.bonuses.reachability import Reachability
from jaxtv.curiosity.bonuses.ride import RIDE
from jaxtv.curiosity.bonuses.rnd import RND
from jaxtv.curiosity.bonuses.steady import Steady
from jaxtv.curiosity.composition import Composite, Product, Sum
from jaxtv.curiosity.embedding import Curiosity, CuriosityState
from jaxtv.curiosity.episodic import Episodic
from jaxtv.curiosity.features.autoencoder import Autoencoder
from jaxtv.curiosity.features.forward import ForwardModel
from jaxtv.curiosity.features.inverse import InverseModel
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.features.steady import Steadiness
from jaxtv.curiosity.memories import Ellipse, EpisodicMemory, Nearest, PseudoCounts, SoftCounts
from jaxtv.curiosity.normalized import Normalized
from jaxtv.curiosity.paths import rewards_along
from jaxtv.curiosity.scoring import score, start_scoring
from jaxtv.curiosity.transitions import as_batch, pair_up
from jaxtv.curiosity.visits import Visits

__all__ = [
    "CFN",
    "DEIR",
    "DRND",
    "E3B",
    "ETD",
    "ICM",
    "NGU",
    "RE3",
    "RIDE",
    "RND",
    "Aleatoric",
    "Autoencoder",
    "BatchedBonus",
    "Bonus",
    "Composite",
    "Count",
    "Curiosity",
    "CuriosityState",
    "Disagreement",
    "Ellipse",
    "Episodic",
    "EpisodicMemory",
    "Familiarity",
    "Features",
    "ForwardModel",
    "Hindsight",
    "InverseModel",
    "Nearest",
    "NoBonus",
    "Normalized",
    "NovelD",
    "Product",
    "Progress",
    "PseudoCounts",
    "Reachability",
    "SoftCounts",
    "Steadiness",
    "Steady",
    "Sum",
    "Visits",
    "as_batch",
    "pair_up",
    "rewards_along",
    "score",
    "start_scoring",
]
