"""Who has done anything new, and which of them are fitted on and which held out."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.retraining.stored_course import StoredCourse
from mastery.batch.training.extent import beyond
from mastery.batch.training.responses import is_graded
from mastery.models.model import Model

_HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT = 10
# Past this, more responses would hardly sharpen the comparison.
_MOST_HELD_OUT_ROWS = 250_000
_USUAL_SPAN = pd.Timedelta(days=365)
_LEAST_COVERAGE = 0.9


class Split(NamedTuple):
    """Rows of a census. Nobody is in both."""

    fitted: pd.DataFrame
    held_out: pd.DataFrame


def is_new(log: pd.DataFrame, model: Model) -> NDArray[np.bool_]:
    """Mark the graded submissions that came after those that a model was trained on."""
    new = beyond(model.training.extent if model.training else None, log)
    new &= is_graded(log).to_numpy()
    if log["revision"].any():
        # A regrade may bear today's date, and yet be of an answer that the model has seen.
        new &= ~log.duplicated(["student", "event_id"], keep=False).to_numpy()
    return np.asarray(new)


def take_census(stored: StoredCourse, model: Model) -> pd.DataFrame:
    """Return each student's `submissions`, how many are `new`, and the time of their `first`."""
    counts = [
        part.assign(new=is_new(part, model))
        .groupby("student", sort=False)
        .agg(submissions=("new", "size"), new=("new", "sum"), first=("timestamp", "min"))
        for part in stored.parts()
    ]
    return pd.concat(counts).sort_index()


def hold_out(census: pd.DataFrame, seed: int) -> Split:
    """Set aside a fifth of the students who have new submissions, and shuffle the rest."""
    shuffled = census.sample(frac=1, random_state=seed)
    active = shuffled[shuffled["new"] > 0]
    share = active.iloc[: round(len(active) * _HELD_OUT_SHARE)]
    count = max(len(within(share, _MOST_HELD_OUT_ROWS)), min(_FEWEST_HELD_OUT, len(active) // 3))
    return Split(shuffled.drop(active.index[:count]), active.iloc[:count])


def within(students: pd.DataFrame, submissions: int) -> pd.DataFrame:
    """Return the first students, up to the one who brings them to so many submissions."""
    counts = students["submissions"]
    return students[counts.cumsum() - counts < submissions]


def covers_the_course(stored: StoredCourse, recent: pd.DataFrame) -> bool:
    """Whether these students have met the questions of the year before them, or nearly all.

    In October they have not, and a model fitted on them alone would know nothing of the spring.
    """
    met = {name for part in stored.parts(recent.index) for name in part["question"].unique()}
    since = recent["first"].median() - _USUAL_SPAN
    asked = covered = 0
    for part in stored.parts():
        earlier = ~part["student"].isin(recent.index) & ~(part["timestamp"] < since)
        questions = part["question"][earlier].dropna()
        asked, covered = asked + len(questions), covered + int(questions.isin(met).sum())
    return covered >= _LEAST_COVERAGE * asked
