"""A candidate against the live model, on new responses of students whom it was not fitted on."""

import pandas as pd
from msgspec import Struct
from scipy.special import stdtrit

from mastery.batch.evaluation.scores import LEAST_GAIN, Scores, error_by_student, log_losses, score
from mastery.batch.retraining.census import is_new
from mastery.models.model import Model
from mastery.models.replay import replay

_CONFIDENCE = 0.975


class Contest(Struct, frozen=True, kw_only=True):
    """`gain` is the fall in log loss. The candidate is `better` if that passes `needed`."""

    students: int
    live: Scores
    candidate: Scores
    gain: float
    needed: float
    better: bool


def contest(log: pd.DataFrame, live: Model, candidate: Model) -> Contest | None:
    """Score both models' forecasts of the same outcomes, unless there are too few to judge by.

    Under `average` an outcome depends on the medians. The candidate's are used for both, since
    they are those of the class as it is now.
    """
    responses = replay(log, candidate)
    # The two have the same attempt rule, and so the same responses in the same order.
    responses["live"] = replay(log, live)["expected"]
    responses = responses[is_new(log, live)[responses["row"].to_numpy()]]
    students, names = pd.factorize(responses["student"])
    if len(names) < 2:
        return None
    right = responses["correct"]
    gains = log_losses(right, responses["live"]) - log_losses(right, responses["expected"])
    error = error_by_student(gains, students)
    needed = max(LEAST_GAIN, float(stdtrit(len(names) - 1, _CONFIDENCE) * error))
    return Contest(
        students=len(names),
        live=score(right, responses["live"]),
        candidate=score(right, responses["expected"]),
        gain=float(gains.mean()),
        needed=needed,
        better=bool(gains.mean() > needed),
    )
