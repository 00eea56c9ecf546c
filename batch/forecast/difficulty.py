"""How easy each skill and question is, allowing for who happened to answer it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from mastery.models.course import Course
from mastery.models.forecast import LARGEST_LOG_ODDS, Difficulty, Forecast
from mastery.models.kernels.layout import Array

_SWEEPS = 8
# Every effect has a normal prior with this precision, in log odds.
_PRECISION = 2.0
# A question's plain rate starts from this many responses at its skills' rate.
_PRIOR_RESPONSES = 5


class Responses(NamedTuple):
    """One course's responses, by the numbers in its catalog."""

    row: Array
    student: Array
    item: Array
    question: Array
    first: Array  # whether it is the student's first to this question
    right: Array
    bkt: Array  # the forecast of the model's own BKT

    def where(self, chosen: Array) -> "Responses":
        """Return some of them."""
        return Responses(*(column[chosen] for column in self))


def skills_of_items(course: Course) -> csr_array:
    """Return a matrix of items by skills, which takes the mean over an item's skills."""
    state = course.storage.state
    items = state.items[: len(course.catalog.items)]
    sizes = items["end_link"] - items["first_link"]
    entries = (np.repeat(1 / sizes, sizes), state.links["skill"][: sizes.sum()].copy())
    shape = (len(items), len(course.catalog.skills))
    return csr_array((*entries, np.r_[0, items["end_link"]]), shape)


def difficulties(course: Course, responses: Responses) -> Forecast:
    """Return a forecast that has only the ease of the course, its skills and its questions.

    They come from a Rasch model: the log odds of a right response are the sum of an effect of the
    skills, of the question, of the student, and of the student in that skill.
    """
    catalog, means = course.catalog, skills_of_items(course)
    student, item, question = (
        each.astype(np.intp) for each in (responses.student, responses.item, responses.question)
    )
    first, right = responses.first, responses.right
    main_skill = means.indices[means.indptr[:-1]][item]
    in_skill = pd.factorize(student << 32 | main_skill)[0]
    groups = (question, student, in_skill)
    effects = [np.zeros(group.max() + 1) for group in groups]
    ease, of_skill = float(logit((right.sum() + 1) / (len(right) + 2))), np.zeros(means.shape[1])

    def by_skill(values: Array) -> Array:
        return np.asarray(means.T @ np.bincount(item, values, means.shape[0]))

    log_odds = np.full(len(right), ease)
    for _ in range(_SWEEPS):
        step = _newton(of_skill, *map(by_skill, _derivatives(log_odds, right)))
        log_odds += (means @ step)[item]
        for group, effect in zip(groups, effects, strict=True):
            slope, curvature = (np.bincount(group, each) for each in _derivatives(log_odds, right))
            log_odds += _newton(effect, slope, curvature)[group]

    counts = np.bincount(question)
    seen = np.flatnonzero(counts)
    usual = np.bincount(question, (ease + means @ of_skill)[item])[seen] / counts[seen]
    rights = np.bincount(question, right & first)[seen] + _PRIOR_RESPONSES * expit(usual)
    plain = logit(rights / (np.bincount(question, first)[seen] + _PRIOR_RESPONSES)) - usual
    columns = (_tidy(effects[0][seen]), _tidy(plain), counts[seen].tolist())
    practised = np.flatnonzero(by_skill(np.ones(len(item))))
    skills = [catalog.skills.names[number] for number in practised.tolist()]
    questions = [catalog.questions.names[number] for number in seen.tolist()]
    return Forecast(
        ease=round(ease, 3),
        skills=dict(zip(skills, _tidy(ease + of_skill[practised]), strict=True)),
        questions=dict(zip(questions, map(Difficulty, *columns), strict=True)),
    )


def _derivatives(log_odds: Array, right: Array) -> tuple[Array, Array]:
    """Each response's slope and curvature of the log likelihood. `expit` takes twice as long."""
    chance = 1 / (1 + np.exp(-log_odds))
    return right - chance, chance * (1 - chance)


def _newton(effect: Array, slope: Array, curvature: Array) -> Array:
    """Move effects toward their most probable values, and return the step."""
    step: Array = np.clip((slope - _PRECISION * effect) / (curvature + _PRECISION), -1, 1)
    effect += step
    return step


def _tidy(log_odds: Array) -> list[float]:
    return list(log_odds.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS).round(3).tolist())
