"""How well forecasts match what happened. A score that has no value on its input is NaN."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

# N-CCR forecasts exactly 0 or 1, and one miss would otherwise make its log loss infinite.
CERTAINTY = 1e-6
BINS = 10
# A smaller fall in log loss is a tie, however sure.
LEAST_GAIN = 0.001


class Scores(Struct, frozen=True):
    """Every score of one set of forecasts. AUC is better when higher, the rest when lower."""

    responses: int
    auc: float
    rmse: float
    log_loss: float
    calibration_error: float


class CalibrationBin(Struct, frozen=True):
    """Forecasts of about the same size: their number, their mean, and the share that were right."""

    responses: int
    forecast: float
    right: float


def score(correct: ArrayLike, forecast: ArrayLike) -> Scores:
    """Score forecasts of a right response in all four ways."""
    right, chance = _paired(correct, forecast)
    return Scores(
        responses=len(right),
        auc=auc(right, chance),
        rmse=rmse(right, chance),
        log_loss=log_loss(right, chance),
        calibration_error=calibration_error(right, chance),
    )


def auc(correct: ArrayLike, forecast: ArrayLike) -> float:
    """The chance that a right response had a higher forecast than a wrong one; a tie is half."""
    right, chance = _paired(correct, forecast)
    of_right, of_wrong = np.sort(chance[right]), np.sort(chance[~right])
    if not len(of_right) or not len(of_wrong):
        return math.nan
    below = int(np.searchsorted(of_wrong, of_right, side="left").sum())
    not_above = int(np.searchsorted(of_wrong, of_right, side="right").sum())
    return (below + not_above) / (2 * len(of_right) * len(of_wrong))


def rmse(correct: ArrayLike, forecast: ArrayLike) -> float:
    """The root of the mean squared difference between forecast and response."""
    right, chance = _paired(correct, forecast)
    return math.sqrt(np.square(chance - right).mean()) if len(right) else math.nan


def log_losses(correct: ArrayLike, forecast: ArrayLike) -> NDArray[np.float64]:
    """Each response's -ln(chance given to what happened), for tests that pair or cluster them."""
    right, chance = _paired(correct, forecast)
    given = np.clip(np.where(right, chance, 1 - chance), CERTAINTY, 1 - CERTAINTY)
    return np.asarray(-np.log(given))


def log_loss(correct: ArrayLike, forecast: ArrayLike) -> float:
    """The mean of `log_losses`."""
    losses = log_losses(correct, forecast)
    return float(losses.mean()) if len(losses) else math.nan


def error_by_student(values: NDArray[np.float64], student: ArrayLike) -> float:
    """The standard error of a mean over responses, of which one student's are not independent."""
    _, codes = np.unique(student, return_inverse=True)
    sums = np.bincount(codes, values - values.mean())
    return math.sqrt(np.square(sums).sum() * len(sums) / max(len(sums) - 1, 1)) / len(values)


def calibration(correct: ArrayLike, forecast: ArrayLike) -> list[CalibrationBin]:
    """Sort forecasts into ten bins of equal width, and return those that are not empty."""
    right, chance = _paired(correct, forecast)
    bins = np.clip((chance * BINS).astype(np.intp), 0, BINS - 1)
    sums = zip(np.bincount(bins), np.bincount(bins, chance), np.bincount(bins, right), strict=True)
    return [
        CalibrationBin(int(count), float(chances / count), float(rights / count))
        for count, chances, rights in sums
        if count
    ]


def calibration_error(correct: ArrayLike, forecast: ArrayLike) -> float:
    """The mean gap between a bin's forecast and its share right, weighted by the bin's size."""
    bins = calibration(correct, forecast)
    gaps = sum(each.responses * abs(each.forecast - each.right) for each in bins)
    return gaps / sum(each.responses for each in bins) if bins else math.nan


def _paired(
    correct: ArrayLike, forecast: ArrayLike
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    right, chance = np.asarray(correct, dtype=np.bool_), np.asarray(forecast, dtype=np.float64)
    if right.shape != chance.shape:
        raise ValueError(f"{right.size} responses, but {chance.size} forecasts")
    if np.isnan(chance).any():
        raise ValueError("a forecast is NaN")
    return right, chance
