"""The policies that `--network` names."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn

from jaxtv.agents.policies.feedforward import Feedforward
from jaxtv.agents.policies.policy import Policy
from jaxtv.agents.policies.recurrent import Recurrent
from jaxtv.config.references import look_up
from jaxtv.errors import OptionError
from jaxtv.learning.convolutions import Convnet

NETWORKS: dict[str, Callable[[int, Convnet], Policy]] = {
    "feedforward": lambda hidden, convnet: Feedforward(None, (hidden, hidden), convnet),
    "recurrent": lambda hidden, convnet: Recurrent(None, None, hidden, convnet),
}


def make_policy(network: Any, hidden: int, convnet: Convnet) -> Policy:
    """From a name, a `module:attribute`, a `Policy` or a Flax module."""
    found = network
    if isinstance(network, str) and ":" in network:
        found = look_up("network", network, {}, _fits)
    elif isinstance(network, str) and network in NETWORKS:
        return NETWORKS[network](hidden, convnet)
    if not _fits(found):
        problem = f"choose from {', '.join(NETWORKS)}, or name a Policy or a Flax module"
        raise OptionError("network", network, problem)
    try:
        found = found() if isinstance(found, type) else found
    except TypeError as error:
        raise OptionError("network", network, f"name an instance, since {error}") from None
    if isinstance(found, nn.RNN):  # it would take the batch for time
        found = found.cell
    if isinstance(found, nn.RNNCellBase):
        return Recurrent(None, found, hidden, convnet)
    return found if isinstance(found, Policy) else Feedforward(found, (hidden, hidden))


def _fits(value: Any) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), Policy | nn.Module)
