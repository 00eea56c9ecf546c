"""The workers' live sums against the scores of a replay, which are those that training records."""

from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from mastery.batch import simulate
from mastery.batch.evaluation import scores
from mastery.models import Model, Tracker
from mastery.models.model import Policy
from mastery.models.replay import replay
from mastery.streams.model_log import Published
from mastery.streams.model_shelf import Current
from mastery.streams.worker import forecast_tally, live_forecasts
from mastery.streams.worker.live_forecasts import LiveForecasts
from mastery.streams.worker.model_metrics import WATCHED_COURSES


def shelf(*models, version=1):
    current = {
        model.course: Current(model, Published(model.course, version, None, None, "", (place,)))
        for place, model in enumerate(models)
    }
    return SimpleNamespace(current=current, changes=version)


def samples(live):
    return [sample for family in live.collect() for sample in family.samples]


def net(live, name, **labels):
    return sum(
        -sample.value if sample.labels.get("entry") == "withdrawn" else sample.value
        for sample in samples(live)
        if sample.name == f"mastery_{name}_total" and labels.items() <= sample.labels.items()
    )


def responses(live, **labels):
    return net(live, "forecasts_above", bound="0.00", **labels)


def answer(question="q", **fields):
    return {"student": "s", "question": question, **(fields or {"correct": True})}


@pytest.mark.parametrize("rule", ["every", "first", "average"])
def test_the_sums_are_those_of_the_final_responses(rule, monkeypatch):
    monkeypatch.setattr(live_forecasts, "_REMEMBERED", 500)
    course = simulate(students=80, questions=30, skills=4)
    model = replace(course.model, policy=Policy(rule=rule), course_median=0.6)
    assert max(map(len, model.q_matrix.values())) > 1
    live, tracker = LiveForecasts(shelf(model)), Tracker(model)
    for start in range(0, len(course.log), 100):
        tracker.apply_log(course.log[start : start + 100], live.add)

    final = replay(course.log, model)
    right, expected = final["correct"].to_numpy(), final["expected"].to_numpy()
    assert responses(live) == len(final)
    assert (responses(live, entry="withdrawn") < 0) == (rule == "average")
    for bound in ("0.00", "0.35", "0.60"):
        above = net(live, "forecasts_above", outcome="right", bound=bound)
        assert above == np.sum(right & (expected >= float(bound)))
    assert net(live, "forecast_log_loss") == pytest.approx(scores.log_losses(right, expected).sum())
    assert net(live, "forecast_chance") == pytest.approx(expected.sum())


def test_the_scores_are_defined_as_in_training():
    assert forecast_tally.CERTAINTY == scores.CERTAINTY
    assert forecast_tally.CALIBRATION_BINS == scores.BINS


def test_rebuilds_duplicates_and_erasures_count_nothing():
    model = Model(q_matrix={"q": ("a", "b")})
    live, tracker = LiveForecasts(shelf(model)), Tracker(model)
    first = answer(correct=True, event_id="e", timestamp="2024-01-02T00:00:00Z")
    late = answer(correct=True, timestamp="2024-01-01T00:00:00Z")
    regrade = first | {"correct": False, "revision": 1}
    inputs = [first, first, late, regrade, answer("new"), {"type": "erase", "student": "s"}]
    live.add(tracker.apply(inputs).updates)
    assert responses(live) == 2
    assert net(live, "unknown_question_responses") == 1


def test_a_new_model_starts_from_zero():
    model = Model()
    models = shelf(model)
    live, tracker = LiveForecasts(models), Tracker(model)
    live.add(tracker.update(answer()))
    straggler = tracker.update(answer())
    vars(models).update(vars(shelf(model, version=2)))
    live.add(straggler + tracker.set_model(model))
    assert {(sample.labels["version"], sample.value) for sample in samples(live)} == {("2", 0)}


def test_only_the_courses_with_the_newest_models_are_labels():
    models = [Model(course=f"c{number}") for number in range(WATCHED_COURSES + 1)]
    live, tracker = LiveForecasts(shelf(*models)), Tracker(*models)
    inputs = [answer(correct=True, course=course) for course in ("c0", "c1", "c2", "no model")]
    live.add(tracker.apply(inputs).updates)
    assert {sample.labels["course"] for sample in samples(live)} == {m.course for m in models[1:]}
    assert responses(live) == 2
