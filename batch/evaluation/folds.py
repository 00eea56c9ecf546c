"""Folds by student, so that nobody is scored by a model that was fitted on them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.schemas.errors import InputError

FOLDS = 5


def student_folds(students: pd.Series, folds: int = FOLDS, *, seed: int = 0) -> NDArray[np.intp]:
    """Give each row its student's fold, from 0, or -1 if it has no student.

    The folds hold equal numbers of students, give or take one. They depend on the seed and on who
    is present, and not on the order of the rows.
    """
    if folds < 2:
        raise InputError(f"folds must be at least 2, not {folds}")
    codes, places = shuffled_students(students, seed=seed)
    if len(places) < folds:
        raise InputError(
            f"{folds} folds by student need at least {folds} students, and there are {len(places)}"
        )
    return np.append(places % folds, -1)[codes]


def shuffled_students(
    students: pd.Series, *, seed: int = 0
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number each row's student (-1 for none), and give each number a place in a seeded shuffle."""
    if seed < 0:
        raise InputError(f"seed must be 0 or more, not {seed}")
    codes, names = pd.factorize(students)
    places = np.empty(len(names), dtype=np.intp)
    places[names.astype("str").argsort()] = np.random.default_rng(seed).permutation(len(names))
    return codes, places
