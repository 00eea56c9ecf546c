"""Training on each period and testing on every period.

Each fold's students are forecast by every period's model of the other folds. So the own period's
cell is a cross-validation, and the other cells of its column score the very same responses.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mastery.batch.bkt import Variant, bkt_threshold, fit_skills
from mastery.batch.drift_analysis.cohorts import Mask, Study
from mastery.batch.drift_analysis.estimates import Estimate, Floats, auc_of, log_loss_of, nothing
from mastery.batch.evaluation.timeline import ONLY_BKT, PAPERS_GRID, Timeline
from mastery.models.model import Model
from mastery.schemas.drift_report import StudentModel

_VARIANTS: dict[StudentModel, Variant] = {"bkt": Variant(), "bkt-forgetting": Variant(True)}
_RULES: tuple[StudentModel, ...] = ("ema", "nccr")


class Place(NamedTuple):
    model: StudentModel
    trained_on: int
    tested_on: int


class Crossing(NamedTuple):
    """Each cell's scores as a mean over the samples, and each period's students who were scored."""

    auc: dict[Place, Estimate]
    log_loss: dict[Place, Estimate]
    students: list[int]


class _Sample:
    """One sample of one period, and the held-out forecasts of it as they come in."""

    def __init__(self, study: Study, period: int, sample: int, model: Model) -> None:
        self.part = study.part(study.rows(period, sample))
        self.timeline, self._medians = Timeline(self.part.log, model), model.medians
        self.student = self.part.student[self.timeline.responses["row"]]
        self.correct = self.timeline.correct.copy()
        self.held: Mask = np.zeros(len(self.student), np.bool_)

    def hold(self, fold: int, model: Model) -> None:
        if model.medians != self._medians:
            self.timeline, self._medians = Timeline(self.part.log, model), model.medians
        self.held = self.part.fold[self.student] == fold
        self.correct[self.held] = self.timeline.correct[self.held]


def cross(
    study: Study, by_fold: Sequence[Model], samples: int, say: Callable[[str], None]
) -> Crossing:
    """`by_fold` has the medians and the Q-matrix that were found without each fold's students."""
    everyone, periods = len(study.fold), range(len(study.cohorts))
    found = Crossing(*(defaultdict(lambda: nothing(everyone)) for _ in range(2)), [])  # type: ignore
    scored = np.zeros((len(periods), everyone), np.bool_)
    for sample in range(samples):
        drawn = [_Sample(study, period, sample, by_fold[0]) for period in periods]
        forecasts: dict[Place, np.typing.NDArray[np.float32]] = {}
        for fold, model in enumerate(by_fold):
            of_samples = f"Sample {sample + 1} of {samples}, fold" if samples > 1 else "Fold"
            say(f"{of_samples} {fold + 1} of {len(by_fold)}: training on each period")
            for each in drawn:
                each.hold(fold, model)
            for place, forecast in (*_by_bkt(drawn, model), *_by_rule(drawn, model)):
                held = drawn[place.tested_on].held
                if place not in forecasts:
                    forecasts[place] = np.empty(len(held), np.float32)
                forecasts[place][held] = forecast
        for place, forecast32 in forecasts.items():
            tested = drawn[place.tested_on]
            scored[place.tested_on, tested.student] = True
            scoring = tested.correct, forecast32.astype(np.float64), tested.student, everyone
            found.auc[place] = found.auc[place].plus(auc_of(*scoring), 1 / samples)
            found.log_loss[place] = found.log_loss[place].plus(log_loss_of(*scoring), 1 / samples)
    return found._replace(students=scored.sum(axis=1).tolist())


def _by_bkt(drawn: list[_Sample], model: Model) -> Iterator[tuple[Place, Floats]]:
    threshold = bkt_threshold(model.policy)
    for (name, variant), (row, trained) in product(_VARIANTS.items(), enumerate(drawn)):
        training = trained.timeline.responses.loc[~trained.held, ["student", "question", "correct"]]
        skills = fit_skills(training, model.q_matrix, variant=variant, threshold=threshold)
        for column, tested in enumerate(drawn):
            found = tested.timeline.forecast(model.q_matrix, skills, tested.held, grid=ONLY_BKT)
            yield Place(name, row, column), found.held_out[:, 0]


def _by_rule(drawn: list[_Sample], model: Model) -> Iterator[tuple[Place, Floats]]:
    """EMA and N-CCR have only λ and N to learn, which are chosen as `compare` chooses them."""
    found = [each.timeline.forecast(model.q_matrix, {}, each.held) for each in drawn]
    for name, (row, trained) in product(_RULES, enumerate(found)):
        settings = PAPERS_GRID.columns()[name]
        best = settings[int(trained.training_error[settings].argmin())]
        for column, tested in enumerate(found):
            yield Place(name, row, column), tested.held_out[:, best]
