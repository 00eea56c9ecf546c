"""Trains the network that corrects the regression: AdamW on small batches."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mastery.batch.forecast.examples import Examples
from mastery.models.compiled import in_place
from mastery.models.forecast import FEATURES, SECOND_WIDTH, WIDTH
from mastery.models.kernels.layout import Array

_BATCH = 256
_PASSES = 10
_MOST_STEPS = 25_000
_WARM_UP = 50
_RATE = 0.005
_DECAY = 0.2
# Vectors take plain gradient steps, so one that is rarely seen stays near zero.
_VECTOR_RATE = 0.1
_SHAPES = ((len(FEATURES), WIDTH), (WIDTH, SECOND_WIDTH), (SECOND_WIDTH,), (SECOND_WIDTH,))


class Layers(NamedTuple):
    """The network's weights or their gradients, each a view of one flat array."""

    first: Array
    second: Array
    second_biases: Array
    output: Array

    @classmethod
    def of(cls, flat: Array) -> "Layers":
        """Cut a flat array into layers."""
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in _SHAPES[:-1]]))
        return cls(*(part.reshape(shape) for part, shape in zip(parts, _SHAPES, strict=True)))


class Correction(NamedTuple):
    """A trained network."""

    layers: Layers
    vectors: Array

    def log_odds(self, examples: Examples, chosen: Array) -> Array:
        """Return what it adds to the regression on these examples."""
        return np.asarray(self.units(examples, chosen)[2] @ self.layers.output)

    def units(self, examples: Examples, chosen: Array) -> tuple[Array, Array, Array]:
        """Return the examples' features, and the values of each hidden layer."""
        x, members = examples.features[chosen], examples.members
        first = x @ self.layers.first
        _add_vectors(first, self.vectors, chosen, members.indptr, members.indices, members.data)
        np.maximum(first, 0, out=first)
        return x, first, np.maximum(first @ self.layers.second + self.layers.second_biases, 0)


def fit_network(examples: Examples, chosen: Array, regression: Array, seed: int) -> Correction:
    """Minimise the log loss of the regression and the network together, on these examples."""
    random, members = np.random.default_rng(seed), examples.members
    size = sum(map(math.prod, _SHAPES))
    weights, gradient, momentum, variance = np.zeros((4, size), np.float32)
    layers, slopes = Layers.of(weights), Layers.of(gradient)
    for layer in (layers.first, layers.second):
        layer[:] = random.normal(0, len(layer) ** -0.5, layer.shape)
    layers.output[:] = random.normal(0, 0.1, SECOND_WIDTH)
    network = Correction(layers, np.zeros((members.shape[1], WIDTH), np.float32))

    batches = max(len(chosen) // _BATCH, 1)
    steps = min(_PASSES * batches, _MOST_STEPS)
    for step in range(steps):
        if step % batches == 0:
            chosen = random.permutation(chosen)
        batch = chosen[step % batches * _BATCH :][:_BATCH]
        x, first, second = network.units(examples, batch)
        error = expit(x @ regression + second @ layers.output) - examples.right[batch]
        second_error = error[:, None] * layers.output * (second > 0)
        first_error = second_error @ layers.second.T
        first_error *= first > 0
        slopes.first[:], slopes.second[:] = x.T @ first_error, first.T @ second_error
        slopes.second_biases[:], slopes.output[:] = second_error.sum(axis=0), error @ second

        pace = min((step + 1) / _WARM_UP, 1 - step / steps)
        momentum += 0.1 * (gradient - momentum)
        variance += 0.01 * (gradient * gradient - variance)
        spread = np.sqrt(variance / (1 - 0.99 ** (step + 1))) + 1e-6
        weights -= pace * _RATE * (momentum / spread + _DECAY * weights)
        first_error *= pace * _VECTOR_RATE
        _descend(first_error, network.vectors, batch, members.indptr, members.indices, members.data)
    return network


@in_place
def _add_vectors(
    units: Array, vectors: Array, chosen: Array, starts: Array, names: Array, shares: Array
) -> None:
    for row in range(len(chosen)):
        for entry in range(starts[chosen[row]], starts[chosen[row] + 1]):
            name, share = names[entry], shares[entry]
            for unit in range(WIDTH):
                units[row, unit] += share * vectors[name, unit]


@in_place
def _descend(
    errors: Array, vectors: Array, chosen: Array, starts: Array, names: Array, shares: Array
) -> None:
    for row in range(len(chosen)):
        for entry in range(starts[chosen[row]], starts[chosen[row] + 1]):
            name, share = names[entry], shares[entry]
            for unit in range(WIDTH):
                vectors[name, unit] -= share * errors[row, unit]
