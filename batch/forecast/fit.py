"""From a log and a model to the model's forecast."""

from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from mastery.batch.evaluation.folds import shuffled_students
from mastery.batch.forecast.choice import choose_strength
from mastery.batch.forecast.difficulty import difficulties
from mastery.batch.forecast.examples import Examples, gather, responses_in
from mastery.batch.forecast.network import Correction, fit_network
from mastery.batch.forecast.regression import fit_regression
from mastery.models.forecast import LARGEST_WEIGHT, Network
from mastery.models.kernels.layout import Array
from mastery.models.model import Model
from mastery.models.replay import file_log

_FEWEST_STUDENTS = 10
_MOST_SUBMISSIONS = 1_500_000


def with_forecast(log: pd.DataFrame, model: Model, *, seed: int = 0) -> Model:
    """Return the model with a forecast fitted to one course's log, in place of any that it had.

    Students held out within the log choose between a network, a regression and BKT's own forecast,
    which is also what a log of under ten students gets. The model then has no `forecast`.
    """
    model = replace(model, forecast=None)
    course, _ = file_log(_sample(log, seed), model)
    responses = responses_in(course)
    if len(np.unique(responses.student)) < _FEWEST_STUDENTS:
        return model
    # The matrices are too small to gain from threads, and sums must not depend on the cores.
    with threadpool_limits(1):
        examples = gather(course, responses, model, seed)
        strength = choose_strength(course, responses, examples, model, seed)
        if strength is None:
            return model
        everything, scaling = np.arange(len(examples.right)), examples.scaling
        regression = fit_regression(examples, everything)
        network = fit_network(examples, everything, regression, seed) if strength else None
        forecast = replace(
            difficulties(course, responses),
            lowest=_tidy(scaling.lowest),
            highest=_tidy(scaling.highest),
            regression=_tidy(scaling.undone(regression)),
            network=_as_data(network, strength, examples) if network else None,
        )
    return replace(model, forecast=forecast)


def _sample(log: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Keep whole students, and every erasure."""
    if len(log) <= _MOST_SUBMISSIONS:
        return log
    codes, places = shuffled_students(log["student"], seed=seed)
    most = max(len(places) * _MOST_SUBMISSIONS / len(log), _FEWEST_STUDENTS)
    return log[(places < most)[codes] | log["type"].notna()].reset_index(drop=True)


def _as_data(network: Correction, strength: float, examples: Examples) -> Network:
    layers, vectors = network.layers, _tidy(network.vectors, digits=3)
    skills = len(examples.skills)
    return Network(
        first=_tidy(examples.scaling.undone(layers.first.T)),
        second=_tidy(layers.second.T),
        second_biases=_tidy(layers.second_biases),
        output=_tidy(strength * layers.output),
        skill_vectors=dict(zip(examples.skills, vectors[:skills], strict=True)),
        question_vectors=dict(zip(examples.questions, vectors[skills:], strict=True)),
    )


def _tidy(weights: Array, digits: int = 5) -> tuple[Any, ...]:
    numbers = weights.astype(np.float64).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).round(digits)
    return tuple(map(tuple, numbers.tolist()) if numbers.ndim > 1 else numbers.tolist())
