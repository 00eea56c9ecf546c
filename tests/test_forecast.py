"""The forecast: as it is served, as a file holds it, and as it is fitted."""

import json
import random
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.special import expit

from mastery.batch import simulate, train
from mastery.batch.evaluation.scores import auc, score
from mastery.batch.forecast import examples, fit, with_forecast
from mastery.models import Model, Tracker
from mastery.models.forecast import FEATURES
from mastery.models.kernels.layout import FEATURE
from mastery.models.replay import file_log, replay, traced
from mastery.schemas import InputError, Submission
from mastery.schemas.log import as_log, from_inputs
from mastery.schemas.readers import read_log
from support.forecasts import with_random_forecast
from support.reference import assert_close, last_values, reference_mastery
from support.traffic import START, random_model, random_submissions, with_corrections

RULES = ["every", "first", "average"]


def drawn(seed, rule, count=200):
    draw = random.Random(f"{seed}{rule}")
    model = with_random_forecast(random_model(draw, rule=rule), draw)
    submissions = [
        replace(s, timestamp=START + timedelta(seconds=number**2 * 9))
        for number, s in enumerate(random_submissions(draw, count, students=8))
    ]
    return draw, model, submissions


def expected(updates):
    return {e.event_id: e.expected for e in updates if getattr(e, "expected", None) is not None}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(4))
def test_no_outcome_changes_its_own_forecast_or_an_earlier_one(seed, rule):
    draw, model, submissions = drawn(seed, rule, 80)
    submissions = [replace(s, score=draw.random()) for s in submissions]
    whole, moved = expected(Tracker(model).apply(submissions).updates), 0
    for cut in range(0, 80, 4):
        changed = [
            replace(
                s, correct=not s.correct, score=1 - s.score, tests_total=None, assisted=n % 2 > 0
            )
            for n, s in enumerate(submissions[cut:])
        ]
        other = expected(Tracker(model).apply(submissions[:cut] + changed).updates)
        assert all(other.get(s.event_id) == whole.get(s.event_id) for s in submissions[: cut + 1])
        moved += other != whole
    assert moved > 10


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(10))
def test_a_rebuilt_student_is_forecast_exactly_as_one_who_was_followed_live(seed, rule):
    draw, model, submissions = drawn(seed, rule)
    past, future = submissions[:100], submissions[100:]
    voided = draw.sample(past, 15)
    live = Tracker(model)
    live.apply([s for s in past if s not in voided])

    rebuilt = Tracker(with_random_forecast(random_model(draw), draw))
    rebuilt.apply(draw.sample(past, len(past)))
    rebuilt.set_model(random_model(draw, rule="every"))
    rebuilt.apply([Submission(student=s.student, event_id=s.event_id, void=True) for s in voided])
    rebuilt.adopt(model, 9)
    forecasts = expected(live.apply(future).updates)
    assert len(forecasts) > 10
    assert expected(rebuilt.apply(future).updates) == forecasts


@pytest.mark.parametrize("rule", RULES)
def test_a_forecast_leaves_mastery_as_it_is(rule):
    draw, model, submissions = drawn(0, rule)
    submissions = with_corrections(submissions, draw)
    updates = Tracker(model).apply(draw.sample(submissions, len(submissions))).updates
    assert_close(last_values(updates), reference_mastery(submissions, model))


@pytest.mark.parametrize("rule", RULES)
def test_what_is_served_is_the_network_on_the_features_that_training_reads(rule):
    _, model, submissions = drawn(1, rule, 400)
    log, forecast, network = from_inputs(submissions), model.forecast, model.forecast.network
    course, sources = file_log(log, model)
    records = np.zeros(len(sources), FEATURE)
    traced(course, features=records)
    live = expected(Tracker(model).apply(submissions).updates)
    responses = replay(log, model)
    assert dict(zip(log.event_id[responses.row], responses.expected, strict=True)) == live
    for row in responses.row:
        x, submission = np.clip(records[row].item(), -9, 9), submissions[row]
        skills = model.q_matrix.get(submission.question) or submission.skills or ["(general)"]
        first = network.first @ x + network.question_vectors.get(submission.question, 0)
        first += np.mean([network.skill_vectors.get(name, 0 * first) for name in skills], axis=0)
        second = (network.second @ first.clip(0) + network.second_biases).clip(0)
        chance = expit(forecast.regression @ x + network.output @ second)
        assert live[submission.event_id] == pytest.approx(chance, abs=1e-5)


def test_how_fast_an_answer_came_does_not_change_its_forecast():
    _, model, _ = drawn(0, "every")

    def after(seconds):
        tracker, answer = Tracker(model), {"student": "s", "question": "q1", "correct": True}
        tracker.update(answer | {"timestamp": START})
        return tracker.update(answer | {"timestamp": START + timedelta(seconds=seconds)})[
            0
        ].expected

    assert after(2) == after(150) != after(86_400)


def test_the_forecasts_state_is_held_only_under_a_forecast_and_is_erased_with_its_student():
    _, model, submissions = drawn(0, "every")
    tracker = Tracker(model)
    tracker.apply(submissions)
    tracker.apply({"type": "erase", "student": f"s{number}"} for number in range(8))
    state = tracker.course("default").storage.state
    assert len(state.habits)
    assert not any(state.habits.tobytes() + state.learners.tobytes())
    tracker.set_model(Model())
    state = tracker.course("default").storage.state
    assert len(state.habits) == len(state.learners) == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda f: f["regression"].pop(),
        lambda f: f["lowest"].append(0),
        lambda f: f["features"].reverse(),
        lambda f: f["network"]["first"].pop(),
        lambda f: f["network"]["first"][3].pop(),
        lambda f: f["network"]["second"].append(f["network"]["second"][0]),
        lambda f: f["network"]["skill_vectors"].update(loops=[1.0]),
        lambda f: f["network"].update(output=[1e39] * 16),
        lambda f: f["network"].update(output=[float("nan")] * 16),
        lambda f: f["questions"].update(q1=[0, 0, -10]),
        lambda f: f.update(ease=800),
    ],
)
def test_a_damaged_forecast_is_refused(damage):
    file = json.loads(drawn(0, "every")[1].to_bytes())
    damage(file["forecast"])
    with pytest.raises(InputError, match="not a valid model file"):
        Model.from_bytes(json.dumps(file).encode())


def test_the_largest_weights_that_a_file_may_hold_still_give_a_probability():
    _, model, submissions = drawn(0, "every")
    huge = (1e4,) * len(FEATURES)
    network = replace(model.forecast.network, first=(huge,) * 64, second=((1e4,) * 64,) * 16)
    forecast = replace(model.forecast, lowest=huge, highest=huge, network=network)
    updates = Tracker(replace(model, forecast=forecast)).apply(submissions).updates
    assert all(
        0.001 <= event.expected <= 0.999
        for event in updates
        if event.cause == "submission" and event.correct is not None
    )


def rasch_log(students, questions, each, spread, seed=0):
    generator = np.random.default_rng(seed)
    student = np.repeat(np.arange(students), each)
    question = generator.integers(questions, size=len(student))
    ease = np.random.default_rng(0).normal(0, spread, questions)
    chance = expit(generator.normal(0, spread, students)[student] + ease[question])
    columns = {"student": student, "question": question}
    named = {name: [f"{name}-{n}" for n in numbers] for name, numbers in columns.items()}
    return as_log(pd.DataFrame(named | {"correct": generator.random(len(chance)) < chance}))


def test_with_no_q_matrix_it_learns_ease_and_ability_and_serves_unseen_questions():
    model = with_forecast(rasch_log(200, 60, 40, 1), Model()).checked()
    assert b"student-" not in model.to_bytes()
    later = rasch_log(200, 60, 40, 1, seed=1)
    seen = replay(later, model)
    assert auc(seen.correct, seen.expected) > 0.75 > 0.7 > auc(seen.correct, seen.bkt)
    unseen = replay(later.assign(question=later.question + "new"), model)
    scores = score(unseen.correct, unseen.expected)
    assert scores.auc > 0.64
    assert scores.calibration_error < 0.06


def test_no_feature_holds_the_answer_where_each_question_is_answered_only_twice():
    course, _ = file_log(rasch_log(200, 4000, 40, 0), Model())
    found = examples.gather(course, examples.responses_in(course), Model(), 0)
    for column in found.features.T:
        assert auc(found.right, column) == pytest.approx(0.5, abs=0.025)


def test_a_log_too_small_for_a_forecast_keeps_bkts():
    assert with_forecast(rasch_log(9, 10, 10, 1), Model()).forecast is None
    small = simulate(students=12, questions=10, skills=2, years=1)
    kinds = [train(small.log, rule="every", seed=seed).forecast for seed in range(3)]
    assert None in kinds


def test_retraining_keeps_the_ease_of_a_question_that_the_new_log_lacks():
    log = rasch_log(200, 20, 40, 1)
    options = {"q_matrix": dict.fromkeys(log.question, ("all",)), "variant": "plain"}
    first = train(log, **options)
    second = train(log[log.question != "question-3"], previous=first, **options)
    assert second.forecast.questions["question-3"] == first.forecast.questions["question-3"]
    assert second.forecast.questions["question-4"] != first.forecast.questions["question-4"]


def test_a_large_log_is_sampled_by_student(monkeypatch):
    monkeypatch.setattr(fit, "_MOST_SUBMISSIONS", 2000)
    forecast = with_forecast(rasch_log(200, 20, 40, 1), Model()).forecast
    assert sum(question.responses for question in forecast.questions.values()) == 2000


@pytest.mark.parametrize(("name", "least"), [("assistments09", 0.790), ("statics", 0.838)])
def test_real_students_are_forecast_better_than_by_the_published_models(learner_data, name, least):
    folder = learner_data / name
    model = train(read_log(folder / "train.csv"), q_matrix=folder / "q_matrix.csv")
    responses = replay(read_log(folder / "test.csv"), model)
    scores = score(responses.correct, responses.expected)
    assert scores.auc >= least
    assert scores.calibration_error < 0.015
