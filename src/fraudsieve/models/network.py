"""A trained network as plain dense layers with ReLU between them, scored with NumPy alone."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.kernels import batches
from fraudsieve.models.soundness import is_array

HIDDEN_WIDTHS = (128, 64, 32, 16)
_ROWS_PER_BATCH = 4096


class DenseLayer(NamedTuple):
    """The weights, in the shape (inputs, outputs), and the biases of one layer."""

    weights: Floats
    bias: Floats


class Network(NamedTuple):
    """A predictor whose margin is the output of a dense network."""

    widths: Ints
    """From the inputs to the one output."""
    parameters: Floats
    """Layer after layer, each its weights and then its biases."""

    @classmethod
    def from_layers(cls, layers: list[DenseLayer]) -> "Network":
        """Flatten the layers into arrays that can be saved."""
        widths = [len(layers[0].weights)] + [len(layer.bias) for layer in layers]
        parameters = [np.append(layer.weights, layer.bias) for layer in layers]
        return cls(np.array(widths, np.int64), np.concatenate(parameters))

    def predict(self, matrix: NDArray[Any]) -> Floats:
        """Compute each row's margin."""
        margins = np.empty(len(matrix))
        for batch in batches(len(matrix), _ROWS_PER_BATCH):
            output = self._pre_activations(matrix[batch])[-1]
            margins[batch] = output[:, 0]
        return margins

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        """Multiply each input by the margin's gradient in it."""
        layers = self._layers()
        pre_activations = self._pre_activations(matrix)
        gradient = np.tile(layers[-1].weights.T, (len(matrix), 1))
        for i in reversed(range(len(layers) - 1)):
            gradient = (gradient * (pre_activations[i] > 0)) @ layers[i].weights.T
        return np.asarray(gradient * matrix)

    def is_sound(self, width: int) -> bool:
        """Tell whether finite layers lead from this many inputs to one output."""
        if not is_array(self.widths, np.int64, (None,)):
            return False
        widths = self.widths.tolist()
        if len(widths) < 2 or min(widths) < 1 or widths[0] != width or widths[-1] != 1:
            return False
        size = sum((n_inputs + 1) * n_outputs for n_inputs, n_outputs in pairwise(widths))
        if not is_array(self.parameters, np.float64, (size,)):
            return False
        return bool(np.isfinite(self.parameters).all())

    def _layers(self) -> list[DenseLayer]:
        layers = []
        start = 0
        for n_inputs, n_outputs in pairwise(self.widths):
            bias_start = start + n_inputs * n_outputs
            end = bias_start + n_outputs
            weights = self.parameters[start:bias_start].reshape(n_inputs, n_outputs)
            layers.append(DenseLayer(weights, self.parameters[bias_start:end]))
            start = end
        return layers

    def _pre_activations(self, matrix: NDArray[Any]) -> list[Floats]:
        """Compute each layer's output before its ReLU."""
        outputs: list[Floats] = []
        for layer in self._layers():
            inputs = np.maximum(outputs[-1], 0) if outputs else matrix
            outputs.append(inputs @ layer.weights + layer.bias)
        return outputs
