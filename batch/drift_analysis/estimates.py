"""Scores with their uncertainty, which comes from students and never from single responses."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from mastery.batch.drift_analysis.cohorts import Mask, Numbers
from mastery.batch.evaluation.scores import auc, log_losses

Floats = NDArray[np.float64]

_BINS = 4096


class Estimate(NamedTuple):
    """A score, and how far each student pulls it.

    The sum of the squared pulls is the variance that resampling the students would find. Pulls add
    as scores do, so a student who is in several samples or periods still counts as one.
    """

    value: float
    pulls: Floats

    def plus(self, other: Self, weight: float) -> Self:
        return type(self)(self.value + weight * other.value, self.pulls + weight * other.pulls)

    def error(self, students: int) -> float:
        return math.sqrt(np.square(self.pulls).sum() * students / (students - 1))

    def margin(self, students: int) -> float:
        """Half the width of the 95% interval."""
        return float(stdtrit(students - 1, 0.975)) * self.error(students)

    def chance(self, students: int, widening: float) -> float:
        """The chance of a value this far above 0, if the error is `widening` times as large."""
        error = self.error(students) * widening
        return float(stdtr(students - 1, -self.value / error)) if error else 1.0


def nothing(students: int) -> Estimate:
    return Estimate(0.0, np.zeros(students))


def auc_of(correct: Mask, forecast: Floats, student: Numbers, students: int) -> Estimate:
    """A response pulls by the share of the other outcome that it ranks rightly (DeLong's)."""
    value = auc(correct, forecast)
    if math.isnan(value):
        return Estimate(value, np.zeros(students))
    bins = (forecast * _BINS).astype(np.intp)
    wrong, right = np.bincount(2 * bins + correct, minlength=2 * _BINS + 2).reshape(-1, 2).T
    wrong_below = (wrong.cumsum() - wrong / 2) / wrong.sum()
    right_above = 1 - (right.cumsum() - right / 2) / right.sum()
    binned = wrong_below @ right / right.sum()
    pulls = np.c_[(right_above - binned) / wrong.sum(), (wrong_below - binned) / right.sum()]
    return Estimate(value, _summed(student, pulls.ravel()[2 * bins + correct], students))


def log_loss_of(correct: Mask, forecast: Floats, student: Numbers, students: int) -> Estimate:
    losses = log_losses(correct, forecast)
    value = float(losses.mean())
    return Estimate(value, _summed(student, (losses - value) / len(losses), students))


def _summed(student: Numbers, pulls: Floats, students: int) -> Floats:
    return np.asarray(np.bincount(student, pulls, students), np.float64)
