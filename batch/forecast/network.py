"""Trains the network that corrects the regression: AdamW on small batches."""

import math
from typing import NamedTuple

import numpy as np

from mastery.batch.forecast.examples import Examples
from mastery.batch.forecast.network_kernels import Adam, Inputs, Layers, Room, forward, train_on
from mastery.models.forecast import FEATURES, SECOND_WIDTH, WIDTH
from mastery.models.kernels.layout import Array

_BATCH = 256
_PASSES = 10
_MOST_STEPS = 25_000
_WARM_UP = 50
_SHAPES = ((len(FEATURES), WIDTH), (WIDTH, SECOND_WIDTH), (SECOND_WIDTH,), (SECOND_WIDTH,))


class Correction(NamedTuple):
    """A trained network, with the vectors of the skills and questions."""

    layers: Layers
    vectors: Array

    def log_odds(self, examples: Examples, chosen: Array) -> Array:
        """Return what it adds to the regression on these examples."""
        room = _room(len(chosen))
        forward(_inputs(examples), chosen, self.layers, self.vectors, room)
        return np.asarray(room.second @ self.layers.output)


def fit_network(examples: Examples, chosen: Array, regression: Array, seed: int) -> Correction:
    """Minimise the log loss of the regression and the network together, on these examples."""
    random = np.random.default_rng(seed)
    adam = Adam(*np.zeros((4, sum(map(math.prod, _SHAPES))), np.float32))
    layers, slopes = _layers(adam.weights), _layers(adam.gradient)
    for layer in (layers.first, layers.second):
        layer[:] = random.normal(0, len(layer) ** -0.5, layer.shape)
    layers.output[:] = random.normal(0, 0.1, SECOND_WIDTH)
    vectors = np.zeros((examples.members.shape[1], WIDTH), np.float32)

    size = min(_BATCH, len(chosen))
    inputs, linear, room = _inputs(examples), examples.features @ regression, _room(size)
    in_a_pass = len(chosen) // size
    steps = np.arange(min(_PASSES * in_a_pass, _MOST_STEPS))
    paces = np.minimum((steps + 1) / _WARM_UP, 1 - steps / len(steps))
    for step in steps[::in_a_pass].tolist():
        chosen = random.permutation(chosen)
        batches = chosen[: in_a_pass * size].reshape(in_a_pass, size)[: len(steps) - step]
        train_on(inputs, linear, batches, step, paces, layers, slopes, vectors, adam, room)
    return Correction(layers, vectors)


def _layers(flat: Array) -> Layers:
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in _SHAPES[:-1]]))
    return Layers(*(part.reshape(shape) for part, shape in zip(parts, _SHAPES, strict=True)))


def _inputs(examples: Examples) -> Inputs:
    members = examples.members
    starts, names = (
        each.astype(np.int32, copy=False) for each in (members.indptr, members.indices)
    )
    return Inputs(examples.features, examples.right, starts, names, members.data)


def _room(rows: int) -> Room:
    widths = (len(FEATURES), WIDTH, SECOND_WIDTH, WIDTH, SECOND_WIDTH)
    return Room(*(np.empty((rows, width), np.float32) for width in widths))
