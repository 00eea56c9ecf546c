"""Held-out students decide how much of a forecast a log supports."""

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import expit

from mastery.batch.bkt import Variant, fit_skills
from mastery.batch.bkt.verdicts import bkt_threshold
from mastery.batch.evaluation.folds import FOLDS
from mastery.batch.evaluation.scores import log_loss
from mastery.batch.forecast.difficulty import Responses
from mastery.batch.forecast.examples import Examples
from mastery.batch.forecast.network import fit_network
from mastery.batch.forecast.regression import fit_regression
from mastery.models.course import Course
from mastery.models.kernels.layout import Array
from mastery.models.model import Model
from mastery.models.replay import traced

# How much of the network's correction to use. None of it leaves the regression.
_STRENGTHS = (0.0, 0.5, 0.75, 1.0)
# Folds are held out in turn until this many responses have been scored.
_ENOUGH_TO_SCORE = 10_000
_MOST_TO_FIT = 200_000


def choose_strength(
    course: Course, responses: Responses, examples: Examples, model: Model, seed: int
) -> float | None:
    """Return the best strength for the network, or None if BKT's own forecast is better."""
    held, linear, corrections = [], [], []
    for fold in range(FOLDS):
        fitted_on = np.flatnonzero(examples.fold != fold)
        fitted_on = fitted_on[:: 1 + len(fitted_on) // _MOST_TO_FIT]
        scored_on = np.flatnonzero((examples.fold == fold) & examples.whole)
        regression = fit_regression(examples, fitted_on)
        network = fit_network(examples, fitted_on, regression, seed)
        held.append(scored_on)
        linear.append(examples.features[scored_on] @ regression)
        corrections.append(network.log_odds(examples, scored_on))
        if sum(map(len, held)) >= _ENOUGH_TO_SCORE:
            break
    scored, plain, correction = map(np.concatenate, (held, linear, corrections))
    right = examples.right[scored]
    loss, strength = min((log_loss(right, expit(plain + s * correction)), s) for s in _STRENGTHS)

    # The model's BKT has seen these students, which flatters it. If it loses even so, it has lost.
    if loss < log_loss(right, responses.bkt[scored]):
        return strength
    refitted = [
        _refitted_bkt(course, responses.where(examples.fold != fold), model)[responses.row[rows]]
        for fold, rows in enumerate(held)
    ]
    return strength if loss < log_loss(right, np.concatenate(refitted)) else None


def _refitted_bkt(course: Course, responses: Responses, model: Model) -> Array:
    """Fit the model's variant of BKT on these responses alone, and forecast every row by it."""
    rates = [own for skill in model.skills.values() for own in skill.by_question.values()]
    variant = Variant(
        forgetting=any(skill.forget for skill in model.skills.values()),
        guess_by_question=any(own.guess is not None for own in rates),
        learn_by_question=any(own.learn is not None for own in rates),
    )
    names = pd.Index(course.catalog.questions.names, dtype="str")
    frame = pd.DataFrame(
        {
            "student": pd.Categorical(responses.student),
            "question": pd.Categorical.from_codes(responses.question, names),
            "correct": responses.right,
        }
    )
    threshold = bkt_threshold(model.policy)
    skills = fit_skills(frame, model.q_matrix, variant=variant, threshold=threshold)
    course.bind(replace(model, skills=skills), 1)
    return np.asarray(traced(course)["bkt"])
