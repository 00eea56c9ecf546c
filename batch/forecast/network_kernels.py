"""The steps of the network's training. They free the interpreter, so two can train at once."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

# numba's np.dot calls SciPy's BLAS. A limit on its threads holds only if it is loaded first.
import scipy.linalg.cython_blas  # noqa: F401

from mastery.models.compiled import compiled
from mastery.models.forecast import SECOND_WIDTH
from mastery.models.kernels.layout import Array

_RATE = np.float32(0.005)
_DECAY = np.float32(0.2)
_NEW_IN_MOMENTUM, _NEW_IN_VARIANCE = np.float32(0.1), np.float32(0.01)
_LEAST_SPREAD = np.float32(1e-6)
# Vectors take plain gradient steps, so one that is rarely seen stays near zero.
_VECTOR_RATE = np.float32(0.1)
_ZERO = np.float32(0)

_kernel = partial(compiled, fastmath={"reassoc", "contract", "nnan", "nsz"}, no_cfunc_wrapper=True)
_inlined = partial(_kernel, inline="always")


class Inputs(NamedTuple):
    """Example i has `shares` of the vectors `names`, at entries `starts[i]` to `starts[i + 1]`."""

    features: Array
    right: Array
    starts: Array
    names: Array
    shares: Array


class Layers(NamedTuple):
    """The network's weights or their gradients, each a view of one flat array."""

    first: Array
    second: Array
    second_biases: Array
    output: Array


class Adam(NamedTuple):
    """The flat weights and gradient, with moving averages of the gradient and of its square."""

    weights: Array
    gradient: Array
    momentum: Array
    variance: Array


class Room(NamedTuple):
    """A batch's features, each layer's units, and the slope of the loss in each unit's input."""

    features: Array
    first: Array
    second: Array
    first_error: Array
    second_error: Array


@_kernel
def train_on(
    inputs: Inputs,
    linear: Array,
    batches: Array,
    first_step: int,
    paces: Array,
    layers: Layers,
    slopes: Layers,
    vectors: Array,
    adam: Adam,
    room: Room,
) -> None:
    """Take a step on each batch. `linear` is the regression's log odds for each example."""
    for number in range(len(batches)):
        batch, step = batches[number], first_step + number
        forward(inputs, batch, layers, vectors, room)
        _backward(inputs, linear, batch, layers, slopes, room)
        _move_weights(adam, step, np.float32(paces[step]))
        _move_vectors(inputs, batch, vectors, np.float32(paces[step]), room)


@_kernel
def forward(inputs: Inputs, batch: Array, layers: Layers, vectors: Array, room: Room) -> None:
    """first = max(0, features · W1 + the vectors), and second = max(0, first · W2 + biases)."""
    features, first, second = room.features, room.first, room.second
    for row in range(len(batch)):
        example = batch[row]
        for column in range(features.shape[1]):
            features[row, column] = inputs.features[example, column]
    np.dot(features, layers.first, first)
    for row in range(len(batch)):
        for entry in range(inputs.starts[batch[row]], inputs.starts[batch[row] + 1]):
            name, share = inputs.names[entry], inputs.shares[entry]
            for unit in range(first.shape[1]):
                first[row, unit] += share * vectors[name, unit]
        for unit in range(first.shape[1]):
            first[row, unit] = first[row, unit] if first[row, unit] > 0 else _ZERO
    np.dot(first, layers.second, second)
    for row in range(len(batch)):
        for unit in range(SECOND_WIDTH):
            total = second[row, unit] + layers.second_biases[unit]
            second[row, unit] = total if total > 0 else _ZERO


@_inlined
def _backward(
    inputs: Inputs, linear: Array, batch: Array, layers: Layers, slopes: Layers, room: Room
) -> None:
    """Set `slopes` to the gradient of the batch's log loss, back from error = chance - right."""
    first, second = room.first, room.second
    first_error, second_error = room.first_error, room.second_error
    output, output_slopes, bias_slopes = layers.output, slopes.output, slopes.second_biases
    for unit in range(SECOND_WIDTH):
        output_slopes[unit] = bias_slopes[unit] = 0
    for row in range(len(batch)):
        log_odds = linear[batch[row]]
        for unit in range(SECOND_WIDTH):
            log_odds += second[row, unit] * output[unit]
        error = np.float32(1 / (1 + math.exp(-log_odds)) - inputs.right[batch[row]])
        for unit in range(SECOND_WIDTH):
            second_error[row, unit] = error * output[unit] * np.float32(second[row, unit] > 0)
            output_slopes[unit] += error * second[row, unit]
            bias_slopes[unit] += second_error[row, unit]
    np.dot(second_error, layers.second.T, first_error)
    for row in range(len(batch)):
        for unit in range(first.shape[1]):
            first_error[row, unit] *= np.float32(first[row, unit] > 0)
    np.dot(room.features.T, first_error, slopes.first)
    np.dot(first.T, second_error, slopes.second)


@_inlined
def _move_weights(adam: Adam, step: int, pace: np.float32) -> None:
    """AdamW: weight -= rate * (momentum / sqrt(variance) + decay * weight)."""
    weights, gradient, momentum, variance = adam
    unbiasing = np.float32(1 / (1 - (1.0 - _NEW_IN_VARIANCE) ** (step + 1.0)))
    for n in range(len(weights)):
        momentum[n] += _NEW_IN_MOMENTUM * (gradient[n] - momentum[n])
        variance[n] += _NEW_IN_VARIANCE * (gradient[n] * gradient[n] - variance[n])
        spread = math.sqrt(variance[n] * unbiasing) + _LEAST_SPREAD
        weights[n] -= pace * _RATE * (momentum[n] / spread + _DECAY * weights[n])


@_inlined
def _move_vectors(
    inputs: Inputs, batch: Array, vectors: Array, pace: np.float32, room: Room
) -> None:
    first_error = room.first_error
    for row in range(len(batch)):
        for entry in range(inputs.starts[batch[row]], inputs.starts[batch[row] + 1]):
            name, rate = inputs.names[entry], pace * _VECTOR_RATE * inputs.shares[entry]
            for unit in range(first_error.shape[1]):
                vectors[name, unit] -= rate * first_error[row, unit]
