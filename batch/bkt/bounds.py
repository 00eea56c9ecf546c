"""The bounds within which a fit is kept, so that its verdicts make sense."""

import numpy as np
from numpy.typing import NDArray

from mastery.models.compiled import in_place, inner

# The columns of a table of parameters, in the order of `variant.PARAMETERS`.
PRIOR, LEARN, GUESS, SLIP, FORGET = range(5)

SMALLEST = 1e-6
_MOST_NOISE = 0.9
_TIGHTENINGS = 100


@in_place
def bound(row: NDArray[np.float64], free: NDArray[np.bool_], threshold: float) -> None:
    """Move the free parameters of one row inside the bounds.

    `low` and `high` lie on either side of the threshold: at 0.85 and 0.96 when it is 0.95.
    Wrong answers settle P(known) at learn * (1 - guess) / (1 - guess - slip), which must not pass
    `low`. A right answer from `high` must not end below `high`, which limits forgetting.
    """
    low, high = threshold * 0.85 / 0.95, threshold + (1 - threshold) / 5
    for column in range(len(row)):
        if free[column]:
            row[column] = min(max(row[column], SMALLEST), 1 - SMALLEST)
    if free[PRIOR]:
        row[PRIOR] = min(row[PRIOR], low)

    excess = row[GUESS] + row[SLIP] - _MOST_NOISE
    movable = row[GUESS] * free[GUESS] + row[SLIP] * free[SLIP]
    if excess > 0 and movable > 0:
        _scale_noise(row, free, 1 - excess / movable)

    for _ in range(_TIGHTENINGS):
        guess, slip = row[GUESS], row[SLIP]
        most_learn = low * (1 - guess - slip) / (1 - guess)
        if free[LEARN]:
            row[LEARN] = max(min(row[LEARN], most_learn), 0.0)
        after_right = high * (1 - slip) / (high * (1 - slip) + (1 - high) * guess)
        most_forget = 1 - (high - (1 - after_right) * row[LEARN]) / after_right
        if free[FORGET]:
            row[FORGET] = max(min(row[FORGET], most_forget), 0.0)
        if row[LEARN] <= most_learn and row[FORGET] <= most_forget:
            return
        # Learn or forget is fixed past its bound, so guess and slip have to make room.
        _scale_noise(row, free, 0.95)


@inner
def _scale_noise(row: NDArray[np.float64], free: NDArray[np.bool_], factor: float) -> None:
    for column in (GUESS, SLIP):
        if free[column]:
            row[column] = max(row[column] * factor, SMALLEST)
