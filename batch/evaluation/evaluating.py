"""Scoring one model's forecasts on a log."""

import math
import os
from collections.abc import Callable

import numpy as np
import pandas as pd

from mastery.batch.evaluation.baselines import BASELINES, forecast_baselines
from mastery.batch.evaluation.breakdown import Breakdown, rows_in_use
from mastery.batch.evaluation.folds import FOLDS, student_folds
from mastery.batch.evaluation.grid import PAPERS_GRID, Grid
from mastery.batch.evaluation.results import Curve, Evaluation, Result
from mastery.batch.evaluation.timeline import Timeline
from mastery.batch.q_matrix import placed
from mastery.batch.training.courses import one_course
from mastery.batch.training.responses import tagged_skills
from mastery.models.model import Model
from mastery.schemas.log import as_log


def evaluate(
    log: pd.DataFrame,
    model: Model | str | os.PathLike[str],
    *,
    course: str | None = None,
    score_after: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Evaluation:
    """Score the forecasts that the tracker would have made of a log, under a model or its file.

    Nothing of the model is refitted, so give it students that it was not trained on. The baselines
    are cross-validated on this log. A log of several courses is read for the model's own.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    log = as_log(log, course=course)
    if course is None and (log["course"][log["type"].isna()] == model.course).any():
        course = model.course
    log, course = one_course(log, course)
    say = progress or (lambda _: None)

    say("Replaying the log")
    timeline = Timeline(log, model)
    responses, policy = timeline.responses, model.policy
    known = {question: skills for question, skills in model.q_matrix.items() if placed(skills)}
    q_matrix = rows_in_use(responses, tagged_skills(log, responses) | known)
    breakdown = Breakdown(responses, timeline.correct, q_matrix)
    settings: dict[str, list[float]] = {"ema": [policy.ema_weight], "nccr": [policy.nccr_streak]}
    results = [
        breakdown.result(None, name, responses[name], settings=settings.get(name, ()))
        for name in ("expected", "bkt", "ema", "nccr")
    ]

    nobody = np.zeros(len(responses), np.bool_)
    errors = timeline.forecast(q_matrix, model.skills, nobody).training_error / len(responses)
    points = list(zip(PAPERS_GRID.settings(), map(math.sqrt, errors), strict=False))
    curves = [
        Curve(None, name, "setting", [points[column] for column in PAPERS_GRID.columns()[name]])
        for name in settings
    ]

    scored_after = []
    if score_after:
        own = Grid(np.array(settings["ema"], np.float64), np.array(settings["nccr"], np.int64))
        states = timeline.forecast(q_matrix, model.skills, ~nobody, grid=own, after=True).held_out
        scored_after = [
            breakdown.result(
                None, name, states[:, own.columns()[name][0]], settings=settings.get(name, ())
            )
            for name in ("bkt", "ema", "nccr")
        ]

    students = int(responses["student"].nunique())
    return Evaluation(
        course=course,
        rule=policy.rule,
        students=students,
        questions=len(q_matrix),
        responses=len(responses),
        folds=FOLDS,
        results=results,
        baselines=_baselines(timeline, breakdown, seed, say) if students >= FOLDS else [],
        scored_after=scored_after,
        curves=curves,
        learning_curves=breakdown.learning_curves(responses["expected"]),
        q_matrices={"model": q_matrix},
    )


def _baselines(
    timeline: Timeline, breakdown: Breakdown, seed: int, say: Callable[[str], None]
) -> list[Result]:
    folds = student_folds(timeline.responses["student"], seed=seed)
    forecasts = {name: np.empty(len(folds)) for name in BASELINES}
    random = np.random.default_rng(seed)
    for fold in range(FOLDS):
        say(f"Baselines: fold {fold + 1} of {FOLDS}")
        for name, forecast in forecast_baselines(timeline, folds == fold, random).items():
            forecasts[name][folds == fold] = forecast
    return [breakdown.result(None, name, forecast) for name, forecast in forecasts.items()]
