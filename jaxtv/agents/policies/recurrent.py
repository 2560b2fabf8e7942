"""A policy that remembers its episode."""

from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.pytrees import select
from jaxtv.agents.policies.feedforward import heads, with_silent_heads
from jaxtv.agents.policies.policy import Outputs, Policy, only_params
from jaxtv.learning import MLP
from jaxtv.learning.activations import elu
from jaxtv.learning.coded import apply_to_codes, code_table
from jaxtv.learning.convolutions import Convnet, Trunk
from jaxtv.observations import Coded, as_float, with_batch_axis
from jaxtv.types import ActionSpec, PyTree


@dataclass(frozen=True)
class Recurrent(Policy):
    """Features go through one layer and a recurrent cell, and then to an actor and a critic.

    Attributes:
        module: Any Flax module from a batch of observations to `[batch, features]`. By default
            an image goes through `convnet`, and anything else is flattened.
        cell: Any of Flax's recurrent cells. By default a GRU.
        hidden: The width of the layer, of the default cell, and of each head's hidden layer.
    """

    module: nn.Module | None = None
    cell: nn.RNNCellBase | None = None
    hidden: int = 64
    convnet: Convnet = "small"

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        reader_key, cell_key, heads_key = jax.random.split(key, 3)
        features, reader = self._reader.init_with_output(reader_key, with_batch_axis(obs))
        memory = with_batch_axis(self.first_memory())
        (_, output), cell = self._cell.init_with_output(cell_key, memory, features)
        last = with_silent_heads(_Heads(action_spec, self.hidden).init(heads_key, output))
        return {"reader": only_params(reader), "cell": cell, "heads": last}

    def first_memory(self) -> PyTree:
        return self._cell.initialize_carry(jax.random.key(0), (self.hidden,))

    def apply(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree
    ) -> tuple[PyTree, Outputs]:
        memory, output = self._cell.apply(params["cell"], memory, self._read(params, obs))
        return memory, self._outputs(params, action_spec, output)

    def unroll(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree, ended: Array
    ) -> Outputs:
        """Only the cell has to go step by step."""

        def advance(memory: PyTree, step: tuple[Array, Array]) -> tuple[PyTree, PyTree]:
            memory, output = self._cell.apply(params["cell"], memory, step[0])
            return select(step[1], self.first_memory(), memory), output

        flat = jax.tree.map(lambda leaf: leaf.reshape(ended.size, *leaf.shape[2:]), obs)
        features = self._read(params, flat).reshape(*ended.shape, -1)
        outputs = jax.lax.scan(advance, memory, (features, ended))[1]
        return self._outputs(params, action_spec, outputs)

    @property
    def reads_codes(self) -> bool:
        return self.module is None

    def prepared(self, params: PyTree, obs: PyTree) -> PyTree:
        if isinstance(obs, Coded):
            return params | {"table": code_table(_first_layer(params), obs)}
        return params

    def _read(self, params: PyTree, obs: PyTree) -> Array:
        if isinstance(obs, Coded):
            return elu(apply_to_codes(_first_layer(params), obs, params.get("table")))
        return jnp.asarray(self._reader.apply(params["reader"], obs))

    def _outputs(self, params: PyTree, action_spec: ActionSpec, features: PyTree) -> Outputs:
        return Outputs(*_Heads(action_spec, self.hidden).apply(params["heads"], features))

    @property
    def _reader(self) -> "_Reader":
        return _Reader(Trunk(self.convnet) if self.module is None else self.module, self.hidden)

    @property
    def _cell(self) -> nn.RNNCellBase:
        return nn.GRUCell(self.hidden) if self.cell is None else self.cell


class _Reader(nn.Module):
    trunk: nn.Module
    hidden: int

    @nn.compact
    def __call__(self, obs: PyTree) -> Array:
        features = self.trunk(obs if isinstance(self.trunk, Trunk) else as_float(obs))
        return elu(MLP((), self.hidden, name="layer")(features.reshape(len(features), -1)))


class _Heads(nn.Module):
    action_spec: ActionSpec
    hidden: int

    @nn.compact
    def __call__(self, features: Array) -> Outputs:
        return heads(features, self.action_spec, (self.hidden,))


def _first_layer(params: PyTree) -> PyTree:
    return params["reader"]["params"]["layer"]["layers"]
