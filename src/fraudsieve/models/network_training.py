"""Training the network with JAX, on a GPU if JAX finds one.

Each hidden layer is dense, ReLU, then batch normalisation; the output is a two-way softmax.
"""

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats
from fraudsieve.errors import missing_extra
from fraudsieve.models.network import Network

try:
    import jax
    import jax.numpy as jnp
except ImportError:
    raise missing_extra("Training the deep network needs JAX", "deep") from None

_EPSILON = 1e-3
_STATISTICS_ROWS = 50_000

Parameters = dict[str, list[Any]]
logger = logging.getLogger(__name__)


def train(
    matrix: NDArray[Any],
    fraud: Flags,
    *,
    widths: Sequence[int],
    learning_rate: float,
    batch_size: int,
    epochs: int,
    seed: int,
) -> Network:
    """Plain stochastic gradient descent, on inputs that are standardised first."""
    rng = np.random.default_rng(seed)
    centre, spread = matrix.mean(axis=0, dtype=np.float64), matrix.std(axis=0, dtype=np.float64)
    spread = np.where(spread > 0, spread, 1)
    inputs = ((matrix - centre) / spread).astype(np.float32)
    parameters = _initial([matrix.shape[1], *widths, 2], rng)
    on_device = jnp.asarray(inputs), jnp.asarray(fraud, jnp.int32)
    size = min(batch_size, len(fraud))
    for epoch in range(1, epochs + 1):
        order = rng.permutation(len(fraud))[: len(fraud) // size * size].reshape(-1, size)
        parameters = _epoch(parameters, *on_device, order, learning_rate)
        if epoch % 25 == 0:
            parameters["biases"][0].block_until_ready()
            logger.info("  epoch %d of %d", epoch, epochs)
    trained = jax.tree.map(lambda array: np.asarray(array, np.float64), parameters)
    sample = rng.permutation(len(fraud))[:_STATISTICS_ROWS]
    return _folded(trained, inputs[sample], 1 / spread, -centre / spread)


def _initial(widths: list[int], rng: np.random.Generator) -> Parameters:
    """Glorot's uniform weights, and normalisation that starts as the identity."""
    parameters = {
        "weights": [
            rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) for shape in pairwise(widths)
        ],
        "biases": [np.zeros(width) for width in widths[1:]],
        "gains": [np.ones(width) for width in widths[1:-1]],
        "shifts": [np.zeros(width) for width in widths[1:-1]],
    }
    return {name: [a.astype(np.float32) for a in arrays] for name, arrays in parameters.items()}


def _loss(parameters: Parameters, rows: jax.Array, labels: jax.Array) -> jax.Array:
    weights, biases = parameters["weights"], parameters["biases"]
    for i, (gain, shift) in enumerate(zip(parameters["gains"], parameters["shifts"], strict=True)):
        rows = jax.nn.relu(rows @ weights[i] + biases[i])
        rows = jax.nn.standardize(rows, axis=0, epsilon=_EPSILON) * gain + shift
    chances = jax.nn.log_softmax(rows @ weights[-1] + biases[-1])
    return -(chances * jax.nn.one_hot(labels, 2)).sum(axis=1).mean()


@jax.jit
def _epoch(
    parameters: Parameters, inputs: jax.Array, labels: jax.Array, order: jax.Array, rate: float
) -> Parameters:
    def step(now: Parameters, batch: jax.Array) -> tuple[Parameters, None]:
        slopes = jax.grad(_loss)(now, inputs[batch], labels[batch])
        return jax.tree.map(lambda value, slope: value - rate * slope, now, slopes), None

    return jax.lax.scan(step, parameters, order)[0]


def _folded(trained: Parameters, rows: NDArray[Any], gain: Floats, shift: Floats) -> Network:
    """Fold each normalisation, with its statistics over `rows`, into the layer after it."""
    layers = []
    for i, (weights, bias) in enumerate(zip(trained["weights"], trained["biases"], strict=True)):
        layers.append(np.vstack([gain[:, None] * weights, shift @ weights + bias]))
        if i < len(trained["gains"]):
            rows = np.maximum(rows @ weights + bias, 0)
            gain = trained["gains"][i] / np.sqrt(rows.var(axis=0) + _EPSILON)
            shift = trained["shifts"][i] - gain * rows.mean(axis=0)
            rows = rows * gain + shift
    layers[-1] = np.diff(layers[-1])  # a two-way softmax depends only on the difference
    return Network.of(layers)
