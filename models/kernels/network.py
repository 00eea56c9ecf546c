"""Turns the features into the chance of a right response."""

import numpy as np

from mastery.models.compiled import inner, summing
from mastery.models.forecast import SECOND_WIDTH, WIDTH
from mastery.models.kernels.habits import logistic
from mastery.models.kernels.layout import (
    FIRST_LAYER,
    HIGHEST,
    INPUTS,
    LOWEST,
    OUTPUT,
    REGRESSION,
    SECOND_BIASES,
    SECOND_LAYER,
    UNITS,
    Array,
    Record,
    State,
)

# No student is surer than 0.999 to be right, or to be wrong.
_SUREST = 6.9


@inner
def chance(state: State, item: Record) -> float:
    """logistic(regression . x + output . relu(second relu(first x + vectors) + biases))."""
    weights, signals = state.weights, state.signals
    for i in range(WIDTH):
        signals[INPUTS, i] = min(max(signals[INPUTS, i], weights[LOWEST, i]), weights[HIGHEST, i])
    log_odds = _dot(weights, REGRESSION, signals, INPUTS)
    if state.policy[0].network:
        for unit in range(WIDTH):
            total = _dot(weights, FIRST_LAYER + unit, signals, INPUTS)
            signals[UNITS, unit] = total + weights[item.vector, unit]
        part = np.float32(1 / (item.end_link - item.first_link))
        for position in range(item.first_link, item.end_link):
            vector = state.links[position].vector
            for unit in range(WIDTH):
                signals[UNITS, unit] += part * weights[vector, unit]
        for unit in range(WIDTH):
            signals[UNITS, unit] = max(signals[UNITS, unit], np.float32(0))
        for unit in range(SECOND_WIDTH):
            total = _dot(weights, SECOND_LAYER + unit, signals, UNITS)
            total = max(total + weights[SECOND_BIASES, unit], np.float32(0))
            log_odds += weights[OUTPUT, unit] * total
    # Six decimals are all that single precision holds.
    return float(np.rint(logistic(min(max(float(log_odds), -_SUREST), _SUREST)) * 1e6) / 1e6)


@summing
def _dot(weights: Array, row: int, signals: Array, layer: int) -> np.float32:
    total = np.float32(0)
    for i in range(WIDTH):
        total += weights[row, i] * signals[layer, i]
    return total
