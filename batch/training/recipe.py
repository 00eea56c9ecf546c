"""The steps from a log to a model, which the held-out trial and the final fit both take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from msgspec.structs import replace

from mastery.batch.bkt.fit import Fit, Method
from mastery.batch.domain import LearnedDomain
from mastery.batch.q_matrix import QMatrix
from mastery.batch.training.parameters import Fitter, fit_parameters
from mastery.batch.training.responses import responses_of, tagged_skills, with_medians
from mastery.batch.training.source import Source
from mastery.models.model import Model
from mastery.schemas.errors import InputError


class Material(NamedTuple):
    """A model that lacks only BKT's parameters, and what they will be fitted to."""

    model: Model
    responses: pd.DataFrame
    tags: QMatrix
    learned: LearnedDomain


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that is settled before any answer is looked at."""

    blank: Model
    source: Source
    method: Method
    fitter: Fitter
    progress: Callable[[str], None]

    def prepare(self, log: pd.DataFrame) -> Material:
        """Find the medians, the responses and the Q-matrix."""
        model = with_medians(log, self.blank)
        responses = responses_of(log, model, ("row", "student", "question", "correct"))
        if responses.empty:
            raise InputError("the log has no graded submissions, so there is nothing to train on")
        tags = tagged_skills(log, responses)
        learned = self.source.learn(responses, tags, self.method.seed, self.progress)
        return Material(replace(model, q_matrix=learned.q_matrix), responses, tags, learned)

    def fit(self, material: Material, method: Method) -> dict[str, Fit]:
        """Fit BKT to each skill."""
        model, responses, tags, _ = material
        return fit_parameters(responses, model.q_matrix, tags, method, self.fitter)


def with_skills(model: Model, fits: dict[str, Fit]) -> Model:
    """Give the model these parameters."""
    return replace(model, skills={name: fit.skill for name, fit in fits.items()})
