"""A trial fit on most of the students, scored on the rest, which chooses BKT's variant."""

import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.bkt.fit import Method, fit_by_em
from mastery.batch.bkt.variant import PLAIN, Variant
from mastery.batch.evaluation.baselines import coin_tosses, majority, own_skills
from mastery.batch.evaluation.folds import FOLDS, shuffled_students
from mastery.batch.evaluation.scores import LEAST_GAIN, error_by_student, log_losses, score
from mastery.batch.forecast import with_forecast
from mastery.batch.q_matrix import QMatrix
from mastery.batch.training.courses import of_students
from mastery.batch.training.recipe import Material, Recipe, with_skills
from mastery.models.model import Model
from mastery.models.replay import file_log, replay, response_rows, traced
from mastery.models.training_record import Figures, HeldOut

FEWEST_STUDENTS = 10
_MOST_ROWS = 1_000_000
_STANDARD_ERRORS = 2
_DIGITS = 6

Forecasts = NDArray[np.float64]


class Trial:
    """Chooses the first of these variants that none of the others clearly beats.

    The medians, the Q-matrix and the parameters are all fitted without the students scored.
    """

    def __init__(
        self,
        log: pd.DataFrame,
        students: "pd.Series[str]",
        recipe: Recipe,
        variants: Sequence[Variant],
    ) -> None:
        self._fitted_on, material, judge = _set_up(log, students, recipe)
        models, forecasts = {}, {}
        for variant in variants:
            recipe.progress(f"Trying BKT on held-out students: {variant.name}")
            fits = recipe.fit(material, replace(recipe.method, variant=variant))
            models[variant] = with_skills(material.model, fits)
            forecasts[variant] = judge.forecasts(models[variant])
        best = min(forecasts.values(), key=lambda each: judge.losses(each).mean())
        self.variant = next(v for v in variants if not judge.clearly_better(best, forecasts[v]))
        self._material, self._judge, self._forecasts = material, judge, forecasts
        self._model = models[self.variant]
        self._method = Method(self.variant, recipe.method.threshold, seed=recipe.method.seed)

    def held_out(self) -> HeldOut:
        """Fit the forecast and the baselines too, and score them all."""
        judge, forecasts = self._judge, self._forecasts
        whole = with_forecast(self._fitted_on, self._model, seed=self._method.seed)
        baselines = _baselines(self._material, judge, self._method)
        return HeldOut(
            students=int(judge.responses["student"].nunique()),
            responses=len(judge.responses),
            forecast=judge.figures(judge.forecasts(whole)),
            variants={variant.name: judge.figures(each) for variant, each in forecasts.items()},
            baselines={name: judge.figures(each) for name, each in baselines.items()},
            beats_single_skill=judge.clearly_better(
                forecasts[self.variant], baselines["single skill"]
            ),
        )


def skills_help(log: pd.DataFrame, students: "pd.Series[str]", recipe: Recipe) -> bool:
    """Whether plain BKT on the recipe's skills clearly beats it on a single skill."""
    recipe.progress(f"Trying {recipe.source.name} on held-out students")
    _, material, judge = _set_up(log, students, recipe)
    method = Method(threshold=recipe.method.threshold)
    on_skills = _bkt_on(material.model.q_matrix, material, judge, method)
    return judge.clearly_better(on_skills, _single_skill(material, judge, method))


def _set_up(
    log: pd.DataFrame, students: "pd.Series[str]", recipe: Recipe
) -> tuple[pd.DataFrame, Material, "_Judge"]:
    """Return the log to fit on, what it gives, and the judge who has the other students."""
    fitted_on, scored_on = _split(log, students, recipe.method.seed)
    material = replace(
        recipe,
        source=recipe.source.for_trial(),
        progress=lambda step: recipe.progress(f"Without the held-out students: {step}"),
    ).prepare(fitted_on)
    return fitted_on, material, _Judge(scored_on, material.model)


def _split(
    log: pd.DataFrame, students: "pd.Series[str]", seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    codes, places = shuffled_students(students, seed=seed)
    place = places[codes]
    sampled = place < max(len(students) * _MOST_ROWS / len(log), FEWEST_STUDENTS)
    held = place % FOLDS == 0
    return of_students(log, students[sampled & ~held]), of_students(log, students[sampled & held])


class _Judge:
    """Scores models on the held-out students, through the tracker's own kernels."""

    def __init__(self, log: pd.DataFrame, model: Model) -> None:
        self._course, _ = file_log(log, model)
        self._rows = response_rows(self._course, traced(self._course))
        self.responses = replay(log, model)

    def forecasts(self, model: Model) -> Forecasts:
        self._course.bind(model, 1)
        return np.asarray(traced(self._course)["expected"][self._rows])

    def losses(self, forecasts: Forecasts) -> Forecasts:
        return log_losses(self.responses["correct"], forecasts)

    def clearly_better(self, one: Forecasts, other: Forecasts) -> bool:
        gains = self.losses(other) - self.losses(one)
        error = error_by_student(gains, self.responses["student"].cat.codes)
        return bool(gains.mean() > max(LEAST_GAIN, _STANDARD_ERRORS * error))

    def figures(self, forecasts: Forecasts) -> Figures:
        scores = score(self.responses["correct"], forecasts)
        return Figures(
            auc=None if math.isnan(scores.auc) else round(scores.auc, _DIGITS),
            log_loss=round(scores.log_loss, _DIGITS),
            rmse=round(scores.rmse, _DIGITS),
            calibration_error=round(scores.calibration_error, _DIGITS),
        )


def _baselines(material: Material, judge: _Judge, method: Method) -> dict[str, Forecasts]:
    """The pipeline paper's three, and the chosen variant with one skill for the whole course."""
    each_its_own = own_skills(_questions(material, judge))
    return {
        "single skill": _single_skill(material, judge, method),
        "a skill for each question": _bkt_on(
            each_its_own, material, judge, replace(method, variant=PLAIN)
        ),
        "each question's majority": majority(material.responses, judge.responses["question"]),
        "random": coin_tosses(len(judge.responses), np.random.default_rng(method.seed)),
    }


def _single_skill(material: Material, judge: _Judge, method: Method) -> Forecasts:
    return _bkt_on(dict.fromkeys(_questions(material, judge), ("all",)), material, judge, method)


def _bkt_on(q_matrix: QMatrix, material: Material, judge: _Judge, method: Method) -> Forecasts:
    model = msgspec.structs.replace(material.model, q_matrix=q_matrix)
    return judge.forecasts(with_skills(model, fit_by_em(material.responses, q_matrix, method)))


def _questions(material: Material, judge: _Judge) -> list[str]:
    fitted, scored = (each.responses["question"].cat.categories for each in (material, judge))
    return [*fitted, *scored]
