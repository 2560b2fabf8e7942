"""Henaff et al. 2022, "Exploration via Elliptical Episodic Bonuses"."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from jaxtv.curiosity.episodic import Episodic
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import epochs_option, learning_rate_option
from jaxtv.curiosity.memories import Ellipse, ridge_option


@dataclass(frozen=True)
class E3B(Episodic):
    """φ(s′)ᵀ C⁻¹ φ(s′), with C = ridge · I + Σ φφᵀ over the episode's earlier states.

    φ is trained by inverse dynamics, and has a layer norm as in the authors' version for PPO.

    >>> from jaxtv.curiosity import rewards_along
    >>> rewards_along(E3B("raw", ridge=1), [[1, 0], [0, 1], [0, 1]]).round(3).tolist()
    [1.0, 0.5]

    Ours differs from the authors' in these ways:

    - φ has 64 features, from one hidden layer. Theirs has 256 to 1,024. It needs about as many
      as an episode has states, or else a new state earns no more than an old one.
    - The layer norm has no gain or bias to learn.
    - The optimizer is Adam, where their MiniHack code has RMSProp.
    """

    features: Features = Features("inverse", d=64, layer_norm=True)
    ridge: float = ridge_option()
    _: KW_ONLY
    learning_rate: float = learning_rate_option(1e-4)
    epochs: int = epochs_option(1)
    memory: ClassVar[Any] = property(lambda self: Ellipse(self.ridge))  # type: ignore[misc]
    search_variants = {"learning_rate": 1e-3}, {"ridge": 1.0}, {"learning_rate": 1e-3, "ridge": 1.0}
