"""Training the network with JAX, on a GPU if JAX finds one.

Each hidden layer is dense, ReLU, then batch normalisation; the output is a two-way softmax.
"""

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats
from fraudsieve.errors import missing_extra
from fraudsieve.models.network import DenseLayer, Network

try:
    import jax
    import jax.numpy as jnp
except ImportError:
    raise missing_extra("Training the deep network needs JAX", "deep") from None

_EPSILON = 1e-3
_STATISTICS_ROWS = 50_000  # on which the final means and variances of the layers are taken
_EPOCHS_BETWEEN_REPORTS = 25

logger = logging.getLogger(__name__)


class _NetworkParams(NamedTuple):
    """An array for each layer. Only hidden layers have the normalisation's gains and shifts."""

    weights: list[Any]
    biases: list[Any]
    gains: list[Any]
    shifts: list[Any]


def train_network(
    matrix: NDArray[Any],
    fraud: Flags,
    *,
    widths: Sequence[int],
    learning_rate: float,
    batch_size: int,
    epochs: int,
    seed: int,
) -> Network:
    """Train by plain stochastic gradient descent, on inputs that are standardised first."""
    rng = np.random.default_rng(seed)
    n_rows, n_features = matrix.shape
    mean = matrix.mean(axis=0, dtype=np.float64)
    deviation = matrix.std(axis=0, dtype=np.float64)
    deviation = np.where(deviation > 0, deviation, 1)
    inputs = ((matrix - mean) / deviation).astype(np.float32)
    device_inputs = jnp.asarray(inputs)
    device_labels = jnp.asarray(fraud, jnp.int32)

    params = _initial_params([n_features, *widths, 2], rng)
    batch_size = min(batch_size, n_rows)
    n_batches = n_rows // batch_size
    for epoch in range(1, epochs + 1):
        batches = rng.permutation(n_rows)[: n_batches * batch_size].reshape(n_batches, batch_size)
        params = _run_epoch(params, device_inputs, device_labels, batches, learning_rate)
        if epoch % _EPOCHS_BETWEEN_REPORTS == 0:
            params.biases[0].block_until_ready()
            logger.info("  epoch %d of %d", epoch, epochs)

    params = jax.tree.map(lambda array: np.asarray(array, np.float64), params)
    sample = inputs[rng.permutation(n_rows)[:_STATISTICS_ROWS]]
    return _fold_normalisation(params, sample, gain=1 / deviation, shift=-mean / deviation)


def _initial_params(widths: list[int], rng: np.random.Generator) -> _NetworkParams:
    """Draw Glorot's uniform weights, with normalisation that starts as the identity."""
    weights = [rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) for shape in pairwise(widths)]
    hidden_widths = widths[1:-1]
    return _NetworkParams(
        weights=[layer.astype(np.float32) for layer in weights],
        biases=[np.zeros(width, np.float32) for width in widths[1:]],
        gains=[np.ones(width, np.float32) for width in hidden_widths],
        shifts=[np.zeros(width, np.float32) for width in hidden_widths],
    )


def _cross_entropy(params: _NetworkParams, rows: jax.Array, labels: jax.Array) -> jax.Array:
    for i in range(len(params.gains)):
        rows = jax.nn.relu(rows @ params.weights[i] + params.biases[i])
        rows = jax.nn.standardize(rows, axis=0, epsilon=_EPSILON)
        rows = rows * params.gains[i] + params.shifts[i]
    log_chances = jax.nn.log_softmax(rows @ params.weights[-1] + params.biases[-1])
    return -(log_chances * jax.nn.one_hot(labels, 2)).sum(axis=1).mean()


@jax.jit
def _run_epoch(
    params: _NetworkParams, inputs: jax.Array, labels: jax.Array, batches: jax.Array, rate: float
) -> _NetworkParams:
    def step(params: _NetworkParams, batch: jax.Array) -> tuple[_NetworkParams, None]:
        gradients = jax.grad(_cross_entropy)(params, inputs[batch], labels[batch])
        updated = jax.tree.map(lambda value, gradient: value - rate * gradient, params, gradients)
        return updated, None

    params, _ = jax.lax.scan(step, params, batches)
    return params


def _fold_normalisation(
    params: _NetworkParams, rows: NDArray[Any], gain: Floats, shift: Floats
) -> Network:
    """Fold each normalisation, with its statistics over `rows`, into the layer after it.

    `gain` and `shift` are those that standardised the inputs.
    """
    layers = []
    for i, (weights, bias) in enumerate(zip(params.weights, params.biases, strict=True)):
        layers.append(DenseLayer(gain[:, None] * weights, shift @ weights + bias))
        if i < len(params.gains):
            rows = np.maximum(rows @ weights + bias, 0)
            gain = params.gains[i] / np.sqrt(rows.var(axis=0) + _EPSILON)
            shift = params.shifts[i] - gain * rows.mean(axis=0)
            rows = rows * gain + shift
    softmax = layers.pop()  # two-way, so it depends only on the difference of its inputs
    layers.append(DenseLayer(np.diff(softmax.weights), np.diff(softmax.bias)))
    return Network.from_layers(layers)
