import math

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from mastery.batch.evaluation.folds import student_folds
from mastery.batch.evaluation.scores import calibration_error, score
from mastery.schemas.errors import InputError


@pytest.mark.parametrize("decimals", [1, 12])
def test_scores_match_scikit_learn_with_and_without_ties(decimals):
    random = np.random.default_rng(decimals)
    forecast = random.uniform(0.06, 0.94, 5000).round(decimals)
    correct = random.random(5000) < forecast
    scores = score(correct, forecast)
    assert scores.auc == pytest.approx(metrics.roc_auc_score(correct, forecast))
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(correct, forecast))
    assert scores.log_loss == pytest.approx(metrics.log_loss(correct, forecast))


def test_calibration_error_weights_each_bin_by_its_size():
    gaps = 3 * (2 / 3 - 0.25) + 1 * 1.0
    assert calibration_error([1, 1, 0, 0], [0.25, 0.25, 0.25, 1.0]) == pytest.approx(gaps / 4)


def test_a_score_with_no_value_is_nan_and_a_sure_miss_is_finite():
    assert math.isnan(score([], []).rmse)
    all_right = score([True, True], [0.0, 1.0])
    assert math.isnan(all_right.auc)
    assert math.isfinite(all_right.log_loss)


def test_folds_keep_a_student_whole_whatever_the_order_or_type_of_the_rows():
    students = pd.Series([f"s{number % 23}" for number in range(200)])
    folds = pd.Series(student_folds(students, seed=3))
    assert folds.groupby(students).nunique().eq(1).all()
    assert sorted(students.groupby(folds).nunique()) == [4, 4, 5, 5, 5]
    backwards = students[::-1].astype(pd.CategoricalDtype([*students.unique(), "absent"]))
    assert list(student_folds(backwards, seed=3)[::-1]) == list(folds)
    assert list(student_folds(students, seed=4)) != list(folds)


def test_too_few_students_are_refused():
    with pytest.raises(InputError, match="at least 5 students, and there are 2"):
        student_folds(pd.Series(["a", "b", "a", None]))
