"""Logistic regression, by Newton's method."""

import numpy as np
from scipy.special import expit

from mastery.batch.forecast.examples import CONSTANT, Examples
from mastery.models.forecast import FEATURES
from mastery.models.kernels.layout import Array

# With little data, the weights stay near Elo's, whose log odds are the sum of these.
_ELO = np.isin(FEATURES, ("skill_ease", "question_ease", "ability", "skill_ability"))
_PRECISION = 100.0
_MOST_EXAMPLES = 200_000
_MOST_STEPS = 25
_SETTLED = 1e-3


def fit_regression(examples: Examples, chosen: Array) -> Array:
    """Return the most probable weights, given the examples at these positions."""
    chosen = chosen[:: 1 + len(chosen) // _MOST_EXAMPLES]
    x, right = examples.features[chosen], examples.right[chosen]
    prior = _ELO * examples.scaling.scale
    prior[CONSTANT] = _ELO @ examples.scaling.centre
    precision = np.full(len(FEATURES), _PRECISION)
    precision[CONSTANT] = 1
    weights = np.zeros(len(FEATURES))
    for _ in range(_MOST_STEPS):
        chance = expit(x @ weights.astype(np.float32))
        slope = (right - chance) @ x - precision * (weights - prior)
        weighted = x * np.sqrt(chance * (1 - chance))[:, None]
        step = np.linalg.solve(weighted.T @ weighted + np.diag(precision), slope)
        longest = np.abs(step).max()
        weights += step / max(longest, 1)
        if longest < _SETTLED:
            break
    return weights.astype(np.float32)
