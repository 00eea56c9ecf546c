"""The forecast's training data: the tracker's own features before each response."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.sparse import csr_array, hstack

from mastery.batch.evaluation.folds import FOLDS, student_folds
from mastery.batch.forecast.difficulty import Responses, difficulties, skills_of_items
from mastery.models.course import Course
from mastery.models.forecast import FEATURES, QUESTION_FEATURES, TIME_FEATURES
from mastery.models.kernels.layout import FEATURE, Array
from mastery.models.model import Model
from mastery.models.replay import response_rows, traced

CONSTANT = FEATURES.index("constant")
# This share of the examples lose their question, and as many their times, so that the forecast
# learns what to make of a question that it has not seen and of a submission with no time.
_HIDDEN = 0.03
# A feature that hardly varies must not be blown up.
_LEAST_SCALE = 0.1
_RESPONSES_FOR_A_VECTOR = 30
_MOST_VECTORS = 1500


class Scaling(NamedTuple):
    """Each feature's range, and how it was centred and scaled."""

    lowest: Array
    highest: Array
    centre: Array
    scale: Array

    def undone(self, weights: Array) -> Array:
        """Return weights that do to the raw features what these do to the scaled ones."""
        raw: Array = weights.astype(np.float64) / self.scale
        raw[..., CONSTANT] -= raw @ self.centre
        return raw


class Examples(NamedTuple):
    """One for each response. `members` has each one's share of the vectors of the names listed."""

    features: Array
    right: Array
    members: csr_array
    fold: Array
    whole: Array  # whether nothing was hidden
    scaling: Scaling
    skills: list[str]
    questions: list[str]


def responses_in(course: Course) -> Responses:
    """Apply the attempt rule to a course's histories. They come by student, and in time order."""
    steps = traced(course)
    kept, state = response_rows(course, steps), course.storage.state
    student, item = state.rows["student"][kept], state.rows["item"][kept]
    question = state.items["question"][item]
    first = ~pd.Series(student.astype(np.int64) << 32 | question).duplicated().to_numpy()
    right = state.rows["response"][kept] == 1
    return Responses(kept, student, item, question, first, right, steps["bkt"][kept])


def gather(course: Course, responses: Responses, model: Model, seed: int) -> Examples:
    """Trace each fold of students under difficulties that were fitted on the other folds."""
    fold = student_folds(pd.Series(responses.student), seed=seed)
    records = np.zeros(course.storage.used["rows"], FEATURE)
    for number in range(FOLDS):
        forecast = difficulties(course, responses.where(fold != number))
        course.bind(replace(model, forecast=forecast), 1)
        traced(course, np.unique(responses.student[fold == number]), records)
    features = records.view(np.float32).reshape(-1, len(FEATURES))[responses.row]
    del records

    draw = np.random.default_rng(seed).random(len(features))
    unseen, untimed = draw < _HIDDEN, draw > 1 - _HIDDEN
    for hidden, names in ((unseen, QUESTION_FEATURES), (untimed, TIME_FEATURES)):
        features[np.ix_(hidden, np.isin(FEATURES, names))] = 0
    members, skills, questions = _members(course, responses, unseen)
    scaling = _scale(features)
    whole = ~(unseen | untimed)
    return Examples(features, responses.right, members, fold, whole, scaling, skills, questions)


def _scale(features: Array) -> Scaling:
    lowest, highest = features.min(axis=0), features.max(axis=0)
    centre = features.mean(axis=0, dtype=np.float64)
    centre[CONSTANT] = 0
    features -= centre.astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", features, features, dtype=np.float64) / len(features))
    scale = np.maximum(spread, _LEAST_SCALE)
    features /= scale.astype(np.float32)
    return Scaling(lowest, highest, centre, scale)


def _members(
    course: Course, responses: Responses, unseen: Array
) -> tuple[csr_array, list[str], list[str]]:
    """Only the most answered skills and questions get a vector of their own."""
    catalog, count = course.catalog, len(responses.item)
    of_skills = skills_of_items(course)[responses.item]
    of_questions = csr_array(
        ((~unseen).astype(np.float64), responses.question, np.arange(count + 1)),
        (count, len(catalog.questions)),
    )
    skills, questions = _most_answered(of_skills), _most_answered(of_questions)
    members = hstack([of_skills[:, skills], of_questions[:, questions]], "csr", np.float32)
    return (
        members,
        [catalog.skills.names[number] for number in skills.tolist()],
        [catalog.questions.names[number] for number in questions.tolist()],
    )


def _most_answered(members: csr_array) -> Array:
    counts = np.bincount(members.indices)
    most = np.argsort(-counts, kind="stable")[:_MOST_VECTORS]
    return most[counts[most] >= _RESPONSES_FOR_A_VECTOR]
