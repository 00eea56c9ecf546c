"""Seeded random traffic, against a plain reference."""

import random
from collections import Counter

import pandas as pd
import pytest
from msgspec.structs import replace

from mastery.models import Model, Tracker
from mastery.models.replay import replay
from mastery.schemas import Deleted
from mastery.schemas.log import from_inputs, input_rows
from support.reference import assert_close, last_values, reference_mastery
from support.traffic import random_model, random_submissions, with_corrections

SEEDS = range(60)


def in_batches(tracker, submissions, draw):
    updates = []
    while submissions:
        size = draw.choice([1, 2, 10, 1000])
        applied = tracker.apply(submissions[:size])
        assert not applied.rejected
        updates, submissions = updates + applied.updates, submissions[size:]
    return updates


@pytest.mark.parametrize("seed", SEEDS)
def test_any_order_with_any_duplicates_gives_the_reference_state(seed):
    draw = random.Random(seed)
    model = random_model(draw)
    submissions = with_corrections(random_submissions(draw, 120, students=3), draw)
    arrivals = submissions + draw.choices(submissions, k=40)
    draw.shuffle(arrivals)
    updates = in_batches(Tracker(model), arrivals, draw)
    assert_close(last_values(updates), reference_mastery(submissions, model))


@pytest.mark.parametrize("seed", range(3))
def test_a_long_history_whose_rebuilds_are_shared_gives_the_reference_state(seed):
    draw = random.Random(seed)
    model = random_model(draw, rule=("every", "first", "average")[seed])
    submissions = with_corrections(random_submissions(draw, 1500, students=1), draw)
    draw.shuffle(submissions)
    updates = in_batches(Tracker(model), submissions, draw)
    assert_close(last_values(updates), reference_mastery(submissions, model))


@pytest.mark.parametrize("seed", SEEDS)
def test_models_adopted_part_way_end_in_the_state_of_the_last(seed):
    draw = random.Random(seed)
    submissions = with_corrections(random_submissions(draw, 90, students=6), draw)
    tracker, updates = Tracker(), []
    for version in (1, 2, 3):
        model = random_model(draw)
        tracker.adopt(model, version)
        updates += tracker.recompute(most_submissions=draw.randrange(30))
        updates += in_batches(tracker, submissions[version - 1 :: 3], draw)
    updates += tracker.recompute()
    assert not tracker.is_stale
    assert_close(last_values(updates), reference_mastery(submissions, model))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_gives_the_events_of_one_at_a_time_and_each_change_is_real(seed):
    draw = random.Random(seed)
    model = random_model(draw)
    submissions = with_corrections(random_submissions(draw, 80, students=2), draw)
    singly = Tracker(model)
    updates = [update for submission in submissions for update in singly.update(submission)]
    assert Tracker(model).apply(submissions).updates == updates
    mastered = {}
    for update in updates:
        key, now = (update.student, update.skill), getattr(update, "mastered", False)
        if not isinstance(update, Deleted):
            change = {1: "gained", -1: "lost", 0: None}[now - mastered.get(key, False)]
            assert update.change == change
        mastered[key] = now


@pytest.mark.parametrize("seed", range(12))
def test_a_log_gives_the_table_of_its_submissions(seed):
    draw = random.Random(seed)
    model = random_model(draw)
    submissions = with_corrections(random_submissions(draw, 200, students=5), draw)
    by_columns, by_events = Tracker(model), Tracker(model)
    counts = by_columns.apply_log(from_inputs(submissions)).counts
    assert counts == by_events.apply(submissions).counts
    pd.testing.assert_frame_equal(by_columns.table(), by_events.table())
    assert by_columns.apply(submissions).counts["duplicate"] == len(submissions)


@pytest.mark.parametrize("rule", ["every", "first", "average"])
def test_replay_has_the_forecasts_that_were_made_live(rule):
    draw = random.Random(rule)
    model = random_model(draw, rule=rule)
    submissions = random_submissions(draw, 300, students=4)
    events = Tracker(model).apply(submissions).updates
    live = {event.event_id: event.expected for event in events if event.expected is not None}
    log = from_inputs(submissions)
    responses = replay(log, model)
    replayed = dict(zip(log["event_id"][responses["row"]], responses["expected"], strict=True))
    assert replayed == pytest.approx(live)
    assert responses.groupby("student")["timestamp"].is_monotonic_increasing.all()


@pytest.mark.parametrize("rule", ["every", "first", "average"])
def test_a_forecast_sees_neither_its_own_answer_nor_a_later_one(rule):
    draw = random.Random(rule)
    model = random_model(draw, rule=rule)
    submissions = [
        replace(s, score=draw.random()) for s in random_submissions(draw, 60, students=2)
    ]

    def forecasts(some, last):
        events = Tracker(model).apply(some).updates
        early = {submission.event_id for submission in some[: last + 1]}
        return {e.event_id: e.expected for e in events if e.event_id in early and e.expected}

    for cut in range(0, 60, 5):
        flipped = [
            replace(s, correct=not s.correct, score=1 - s.score, tests_total=None)
            for s in submissions[cut:]
        ]
        assert forecasts(submissions[:cut] + flipped, cut) == forecasts(submissions, cut)


@pytest.mark.parametrize("seed", range(8))
def test_training_finds_the_question_and_tags_that_the_tracker_counts(seed):
    draw = random.Random(seed)
    submissions = with_corrections(random_submissions(draw, 150, students=3), draw, share=0.5)
    draw.shuffle(submissions)
    log = input_rows(submissions)
    responses = replay(log, Model())
    found = log.iloc[responses["row"]]
    assert list(found["question"]) == list(responses["question"])
    counts = Counter(
        ("default", student, skill)
        for student, tags in zip(found["student"], found["skills"], strict=True)
        for skill in tags or ["(general)"]
    )
    expected = reference_mastery(submissions, Model())
    assert counts == {key: state["responses"] for key, state in expected.items()}
