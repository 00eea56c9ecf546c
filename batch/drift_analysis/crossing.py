"""Training on each period and testing on every period.

Each fold's students are forecast by every period's model of the other folds. So the own period's
cell is a cross-validation, and the other cells of its column score the very same responses.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from mastery.batch.bkt import Variant, bkt_threshold, fit_skills
from mastery.batch.drift_analysis.cohorts import Mask, Study
from mastery.batch.drift_analysis.estimates import Estimate, Floats, auc_of, log_loss_of, nothing
from mastery.batch.evaluation.grid import ONLY_BKT, PAPERS_GRID
from mastery.batch.evaluation.timeline import Timeline
from mastery.batch.forecast import with_forecast
from mastery.batch.threads import in_threads, in_threads_with_blas
from mastery.models.model import Model
from mastery.models.replay import replay
from mastery.schemas.drift_report import StudentModel

FORECAST_ROWS = 100_000

_BKT: dict[StudentModel, Variant] = {"bkt": Variant(), "bkt-forgetting": Variant(True)}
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

    def __init__(self, study: Study, sample: int, model: Model, period: int) -> None:
        self.part = study.part(study.rows(period, sample))
        self.timeline, self._medians = Timeline(self.part.log, model), model.medians
        self.student = self.part.student[self.timeline.responses["row"]]
        self.correct = self.timeline.correct.copy()
        self.held: Mask = np.zeros(len(self.student), np.bool_)
        self._held_rows: Mask = np.zeros(len(self.part.student), np.bool_)

    def hold(self, fold: int, model: Model) -> None:
        if model.medians != self._medians:
            self.timeline, self._medians = Timeline(self.part.log, model), model.medians
        self._held_rows = self.part.fold[self.part.student] == fold
        self.held = self.part.fold[self.student] == fold
        self.correct[self.held] = self.timeline.correct[self.held]

    def fit(self, model: Model, variant: Variant) -> Model:
        training = self.timeline.responses.loc[~self.held, ["student", "question", "correct"]]
        threshold = bkt_threshold(model.policy)
        skills = fit_skills(training, model.q_matrix, variant=variant, threshold=threshold)
        return replace(model, skills=skills)

    def bkt(self, model: Model) -> Floats:
        found = self.timeline.forecast(
            model.q_matrix, model.skills, self.held, grid=ONLY_BKT, only_held=True
        )
        return found.held_out[:, 0]

    def training_log(self) -> pd.DataFrame:
        """Students are numbered in a shuffle, so the first of them are a random sample."""
        student = self.part.student
        sizes = np.bincount(student[~self._held_rows & (student >= 0)], minlength=1).cumsum()
        last = np.searchsorted(sizes, FORECAST_ROWS)
        return self.part.part(~self._held_rows & (student <= last)).log

    def expected(self, model: Model) -> Floats:
        rows = np.flatnonzero(self._held_rows | self.part.log["type"].notna())
        responses = replay(self.part.log.take(rows).reset_index(drop=True), model)
        by_row = np.empty(len(self._held_rows))
        by_row[rows[responses["row"]]] = responses["expected"]
        return by_row[self.timeline.responses["row"].to_numpy()[self.held]]


def cross(
    study: Study,
    by_fold: Sequence[Model],
    *,
    samples: int,
    forecast: bool,
    seed: int,
    say: Callable[[str], None],
) -> Crossing:
    """`by_fold` has the medians and the Q-matrix that were found without each fold's students.

    The `forecast` costs far more to fit than BKT, and is fitted on the first sample alone.
    """
    everyone, periods = len(study.fold), range(len(study.cohorts))
    scored = np.zeros((len(periods), everyone), np.bool_)
    aucs: dict[Place, Estimate] = {}
    log_losses: dict[Place, Estimate] = {}
    for sample in range(samples):
        drawn = in_threads(partial(_Sample, study, sample, by_fold[0]), periods)
        forecasts: dict[Place, NDArray[np.float32]] = {}
        for fold, model in enumerate(by_fold):
            of_samples = f"Sample {sample + 1} of {samples}, fold" if samples > 1 else "Fold"
            say(f"{of_samples} {fold + 1} of {len(by_fold)}: training on each period")
            for place, held_out in _fold(drawn, fold, model, forecast and not sample, seed):
                held = drawn[place.tested_on].held
                forecasts.setdefault(place, np.empty(len(held), np.float32))[held] = held_out
        for place, auc, log_loss in in_threads(
            partial(_scores, drawn, everyone), forecasts.items()
        ):
            weight = 1 if place.model == "forecast" else 1 / samples
            aucs[place] = aucs.get(place, nothing(everyone)).plus(auc, weight)
            log_losses[place] = log_losses.get(place, nothing(everyone)).plus(log_loss, weight)
        for period, each in enumerate(drawn):
            scored[period, each.student] = True
    return Crossing(aucs, log_losses, scored.sum(axis=1).tolist())


def _fold(
    drawn: list[_Sample], fold: int, model: Model, forecast: bool, seed: int
) -> Iterator[tuple[Place, Floats]]:
    """Yield each cell's forecasts of one fold's students."""
    in_threads(lambda each: each.hold(fold, model), drawn)

    def by_bkt(task: tuple[StudentModel, int]) -> tuple[Model, list[Floats]]:
        fitted = drawn[task[1]].fit(model, _BKT[task[0]])
        return fitted, [each.bkt(fitted) for each in drawn]

    tasks = list(product(_BKT, range(len(drawn))))
    bkt = dict(zip(tasks, in_threads(by_bkt, tasks), strict=True))
    rows = {task: found for task, (_, found) in bkt.items()}

    # EMA and N-CCR have only λ and N to learn, which are chosen as `compare` chooses them.
    grids = in_threads(lambda each: each.timeline.forecast(model.q_matrix, {}, each.held), drawn)
    for name, (row, trained) in product(_RULES, enumerate(grids)):
        settings = PAPERS_GRID.columns()[name]
        best = settings[int(trained.training_error[settings].argmin())]
        rows[name, row] = [tested.held_out[:, best] for tested in grids]

    def by_forecast(row: int) -> list[Floats]:
        whole = with_forecast(drawn[row].training_log(), bkt["bkt", row][0], seed=seed)
        return [each.expected(whole) for each in drawn]

    if forecast:
        for row, found in enumerate(in_threads_with_blas(by_forecast, range(len(drawn)))):
            rows["forecast", row] = found
    for (name, row), found in rows.items():
        yield from ((Place(name, row, column), each) for column, each in enumerate(found))


def _scores(
    drawn: list[_Sample], everyone: int, cell: tuple[Place, NDArray[np.float32]]
) -> tuple[Place, Estimate, Estimate]:
    place, chances = cell
    tested = drawn[place.tested_on]
    scoring = tested.correct, chances.astype(np.float64), tested.student, everyone
    return place, auc_of(*scoring), log_loss_of(*scoring)
