"""Cross-validating each domain model with each student model.

Picones, Paaßen, Koprinska and Yacef, "Combining domain modelling and student modelling techniques
in a single automated pipeline", EDM 2022.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.domain import learn_q_matrix
from mastery.batch.domain.search import Method
from mastery.batch.evaluation.baselines import BASELINES, forecast_baselines
from mastery.batch.evaluation.breakdown import Breakdown, rows_in_use
from mastery.batch.evaluation.fold_run import Combination, Floats, Trial, chosen, run_fold
from mastery.batch.evaluation.folds import FOLDS, student_folds
from mastery.batch.evaluation.grid import PAPERS_GRID
from mastery.batch.evaluation.results import Comparison, Curve, Result
from mastery.batch.evaluation.timeline import Timeline
from mastery.batch.q_matrix import GivenQMatrix, QMatrix, as_q_matrix, check_places_any, placed
from mastery.batch.training.courses import one_course
from mastery.batch.training.policy import amended
from mastery.batch.training.responses import (
    tagged_skills,
    untagged,
    usual_rule,
    with_medians,
    with_medians_of,
)
from mastery.models.model import Model, Policy, Rule


def compare(
    log: pd.DataFrame,
    q_matrix: GivenQMatrix | None = None,
    *,
    course: str | None = None,
    rule: Rule | None = None,
    pass_mark: float | None = None,
    folds: int = FOLDS,
    score_after: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    """Score every combination on students whom it was not fitted on.

    Each fold's training students alone give its medians, Q-matrices, BKT parameters, k, λ and N.
    The expert's Q-matrix is `q_matrix`, with the log's tags for the questions that it lacks.
    """
    log, course = one_course(log, course)
    say = progress or (lambda _: None)
    policy = amended(Policy(rule=usual_rule(log)), rule=rule, pass_mark=pass_mark)
    model = Model(course=course, policy=policy)
    bare = untagged(log)
    whole = Timeline(bare, with_medians(bare, model))
    responses = whole.responses
    expert = _expert(log, whole, q_matrix)
    fold_of = student_folds(responses["student"], folds, seed=seed)

    correct = np.empty(len(responses), np.bool_)
    baselines = {name: np.empty(len(responses)) for name in BASELINES}
    pooled: dict[Combination, _Pooled] = defaultdict(lambda: _Pooled(len(responses)))
    random = np.random.default_rng(seed)
    for fold in range(folds):
        say(f"Fold {fold + 1} of {folds}: learning Q-matrices and fitting student models")
        held, timeline = fold_of == fold, whole
        if policy.rule == "average":
            timeline = Timeline(bare, with_medians_of(responses[~held], model))
        correct[held] = timeline.correct[held]
        for name, forecast in forecast_baselines(timeline, held, random).items():
            baselines[name][held] = forecast
        found = run_fold(timeline, held, expert, score_after=score_after, seed=seed)
        for combination, trials in found.items():
            pooled[combination].add(held, trials)

    # This one is fitted on everybody. It is shown, and groups the results, but forecasts nothing.
    say("Learning a Q-matrix from all the students")
    learned = learn_q_matrix(responses, tags=expert, seed=seed).q_matrix
    sources = {"expert": expert, "dina": learned} if expert else {"dina": learned}
    q_matrices = {name: rows_in_use(responses, rows) for name, rows in sources.items()}
    first = next(iter(q_matrices))
    breakdown = Breakdown(responses, correct, q_matrices[first])
    before = {key: each for key, each in pooled.items() if not key.after}
    return Comparison(
        course=course,
        rule=policy.rule,
        students=int(responses["student"].nunique()),
        questions=len(whole.questions),
        responses=len(responses),
        folds=folds,
        results=[each.result(key, breakdown) for key, each in before.items()],
        baselines=[breakdown.result(None, name, each) for name, each in baselines.items()],
        scored_after=[each.result(key, breakdown) for key, each in pooled.items() if key.after],
        curves=[curve for key, each in before.items() for curve in each.curves(key)],
        learning_curves=breakdown.learning_curves(
            pooled[Combination(first, "bkt", False)].forecasts
        ),
        q_matrices=q_matrices,
    )


def _expert(log: pd.DataFrame, whole: Timeline, given: GivenQMatrix | None) -> QMatrix:
    rows = {} if given is None else as_q_matrix(given)
    known = {name: rows[name] for name in whole.questions if placed(rows.get(name, ()))}
    if rows:
        check_places_any(rows, whole.questions)
    return tagged_skills(log, whole.responses) | known


class _Pooled:
    """One combination's held-out forecasts and errors, gathered over the folds."""

    def __init__(self, responses: int) -> None:
        self.forecasts = np.empty(responses)
        self._choices: list[tuple[int, int]] = []
        self._by_setting: list[Floats] = []
        self._by_k: dict[int, list[float]] = defaultdict(list)

    def add(self, held: NDArray[np.bool_], trials: list[Trial]) -> None:
        best = chosen(trials)
        self.forecasts[held] = best.forecasts
        self._choices.append((best.candidate.k, best.setting))
        self._by_setting.append(best.errors)
        for trial in trials:
            self._by_k[trial.candidate.k].append(trial.errors[trial.setting])

    def result(self, key: Combination, breakdown: Breakdown) -> Result:
        values = _settings(key.model)
        settings = [values[setting] for _, setting in self._choices if values]
        sizes = [k for k, _ in self._choices]
        return breakdown.result(key.domain, key.model, self.forecasts, k=sizes, settings=settings)

    def curves(self, key: Combination) -> list[Curve]:
        """The RMSE at each k that every fold tried, and at each λ or N with the fold's chosen k."""
        by_k = [(k, sum(each)) for k, each in self._by_k.items() if len(each) == len(self._choices)]
        by_setting = zip(_settings(key.model), np.sum(self._by_setting, axis=0), strict=False)
        sums: dict[str, Sequence[tuple[float, float]]] = {
            "k": by_k if key.domain in get_args(Method) else [],
            "setting": list(by_setting),
        }
        return [
            Curve(key.domain, key.model, against, [(x, self._rmse(error)) for x, error in points])
            for against, points in sums.items()
            if points
        ]

    def _rmse(self, squared_error: float) -> float:
        return math.sqrt(squared_error / len(self.forecasts))


def _settings(model: str) -> list[float]:
    columns = PAPERS_GRID.columns()[model]
    return PAPERS_GRID.settings()[columns.start : columns.stop]
