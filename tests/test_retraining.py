"""Retraining's decisions, with no Kafka."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from mastery.batch import simulate, train
from mastery.batch.retraining import Standing, deciding, gather, review
from mastery.batch.retraining.census import covers_the_course, is_new, take_census
from mastery.batch.retraining.flips import count_flips
from mastery.batch.training.extent import beyond, extent_of
from mastery.cli.retrain import seconds_in
from mastery.cli.retrain_summary import review_lines
from mastery.models import Model, Tracker
from mastery.models.model import Policy, Skill
from mastery.schemas import InputError
from mastery.schemas.log import as_log

NEW_YEAR = pd.Timestamp("2024-09-01", tz="UTC")
SIZE = {"students": 400, "questions": 40, "skills": 4}


def stored(log):
    """In two parts, as from two partitions."""
    odd = log["student"].str[-1].isin(list("13579"))
    [course] = gather([log[odd], log[~odd]]).values()
    return course


def first_year(log):
    return log[log["timestamp"] < NEW_YEAR]


@pytest.fixture(scope="module")
def log():
    return simulate(**SIZE, drift=["loops"], drift_size=2).log


@pytest.fixture(scope="module")
def live(log):
    return train(first_year(log), rule="every", verdict="nccr", nccr_streak=4)


@pytest.fixture(scope="module")
def better(log, live):
    return review(stored(log), Standing(live, 1))


def test_a_better_candidate_is_published_with_the_live_policy_and_its_drift(better, live):
    assert better.decision == "published"
    assert better.contest.students == 40
    assert better.contest.candidate.log_loss < better.contest.live.log_loss - 0.005
    model = better.model.checked()
    assert (model.policy, model.q_matrix) == (live.policy, live.q_matrix)
    assert model.training.drift.drifted
    assert b"s399" not in model.to_bytes()


def test_neither_model_was_fitted_on_what_it_is_judged_by(log, live, monkeypatch):
    fitted, judged = [], []
    contest = deciding.contest
    monkeypatch.setattr(deciding, "train", lambda rows, **_: fitted.append(rows) or live)
    monkeypatch.setattr(deciding, "contest", lambda *a: judged.append(a[0]) or contest(*a))
    monkeypatch.setattr(deciding, "MOST_FITTED_SUBMISSIONS", 12_000)
    review(stored(log), Standing(live, 1))
    everybody, recent = fitted
    assert 12_000 <= len(everybody) < 12_200
    assert recent["timestamp"].min() > NEW_YEAR < judged[0]["timestamp"].min()
    assert not {*everybody["student"], *recent["student"]} & set(judged[0]["student"])


def test_a_second_run_finds_nothing_new(log, better):
    again = review(stored(log), Standing(better.model, 2))
    assert (again.decision, again.new_submissions, again.model) == ("skipped", 0, None)


def test_a_course_that_grades_nothing_is_skipped(log):
    result = review(stored(log.assign(tests_passed=0.0, tests_total=0.0)), Standing(Model()))
    assert (result.decision, result.new_submissions) == ("skipped", 0)


def test_a_worse_candidate_is_not_published(log, live):
    steady = simulate(**SIZE).log
    few = steady[steady["student"].between("s201", "s225")]
    result = review(stored(few), Standing(live, 1))
    assert result.contest.gain < 0
    assert (result.decision, result.model) == ("kept", None)


def test_a_rollback_pauses_publishing_and_a_held_model_is_not_fitted_twice(log, live):
    paused = review(stored(log), Standing(live, 3, rolled_back=True))
    assert paused.decision == "paused"
    again = review(stored(log), Standing(live, 3, rolled_back=True, held=paused.model))
    assert (again.decision, again.contest, again.model) == ("paused", None, None)


def test_a_model_that_takes_masteries_away_is_held(log):
    generous = Skill(prior=0.8, learn=0.6)
    skills = dict.fromkeys({tag for tags in log["skills"] for tag in tags}, generous)
    result = review(stored(log), Standing(Model(skills=skills), 1))
    assert result.decision == "held"
    assert result.flips.share_lost > 0.05
    assert result.model


def test_a_first_model_learns_its_skills_and_keeps_the_default_policy():
    untagged = simulate(students=150, questions=20, skills=2, years=1, tags=False).log
    result = review(stored(untagged), Standing(Model()))
    assert (result.decision, result.flips.masteries, result.drift) == ("published", 0, None)
    assert (result.model.policy, result.model.training.domain) == (Policy(), "dina")


def test_a_candidate_keeps_the_values_that_were_held_still(log):
    live = train(first_year(log), verdict="nccr", fixed={"guess": 0.2})
    candidate = review(stored(log), Standing(live, 1)).model
    assert {skill.guess for skill in candidate.skills.values()} == {0.2}


def test_an_untimed_course_is_judged_on_its_new_students_alone(log):
    untimed = log.assign(timestamp=log["timestamp"].mask(log["timestamp"].notna()))
    old = (log["timestamp"] < NEW_YEAR).to_numpy()
    live = train(untimed[old], verdict="nccr").checked()
    new = is_new(untimed, live)
    assert not new[old].any()
    assert new[~old].mean() > 0.4
    result = review(stored(untimed), Standing(live, 1))
    assert result.decision == "published"
    assert result.contest.students == round(untimed["student"][new].nunique() / 5)
    assert review(stored(untimed), Standing(result.model, 2)).new_submissions == 0


def untimed_rows(students, each):
    rows = [(student, f"e{number}") for student in students for number in range(each)]
    frame = pd.DataFrame(rows, columns=["student", "event_id"])
    return as_log(frame.assign(question="q", correct=True))


def test_the_record_of_untimed_submissions_does_not_change_between_releases():
    rows = untimed_rows("abcdef", 6)
    assert extent_of([rows]).untimed.hex() == "040000040404040000"
    assert extent_of([rows[:2], rows[2:]]) == extent_of([rows])


def test_a_model_does_not_tell_who_was_in_the_course():
    extent = extent_of([untimed_rows([f"pupil{n}" for n in range(200)], 50)])
    strangers = untimed_rows([f"stranger{n}" for n in range(1000)], 50)
    like_a_pupil = ~beyond(extent, strangers).reshape(1000, 50).any(axis=1)
    assert 0.4 < like_a_pupil.mean() < 0.6


def test_nor_does_it_tell_anything_from_an_id_without_the_students_first_submission():
    pupils = untimed_rows([f"pupil{n}" for n in range(1000)], 50)
    guessed = pupils.assign(event_id="guess-" + pupils["event_id"])
    like_a_pupil = ~beyond(extent_of([pupils]), guessed).reshape(1000, 50).any(axis=1)
    assert 0.4 < like_a_pupil.mean() < 0.6


def test_a_student_who_goes_on_untimed_becomes_new_whatever_was_regraded():
    extent, rows = extent_of([untimed_rows("s", 8)]), untimed_rows("s", 10)
    regraded = pd.concat([rows[:1], rows[:1].assign(revision=1), rows[1:]], ignore_index=True)
    assert regraded["event_id"][beyond(extent, regraded)].tolist() == ["e8", "e9"]


def test_a_regrade_or_a_void_of_an_old_answer_is_not_new(log, live):
    old = first_year(log)[:2]
    changed = old.assign(timestamp=NEW_YEAR, revision=1, void=[False, True])
    assert not is_new(pd.concat([old, changed], ignore_index=True), live).any()


def test_recent_students_stand_alone_only_once_they_have_met_the_course(log, live):
    for until, expected in (("2024-10-15", False), ("2025-07-01", True)):
        course = stored(log[log["timestamp"] < pd.Timestamp(until, tz="UTC")])
        census = take_census(course, live)
        assert covers_the_course(course, census[census["new"] > 0]) is expected


def test_flips_are_those_of_the_tracker(log):
    rows = log[:3000]
    before = Model()
    after = Model(skills={"variables": Skill(learn=0.01)}, q_matrix={rows["question"][0]: ("x",)})

    def mastered(model):
        tracker = Tracker(model)
        tracker.apply_log(rows)
        table = tracker.table().query("mastered")
        return set(zip(table["student"], table["skill"], strict=True))

    old, new = mastered(before), mastered(after)
    flips = count_flips(stored(rows).parts(), before, after)
    assert (flips.masteries, flips.lost, flips.gained) == (len(old), len(old - new), len(new - old))
    assert flips.lost


def test_a_stored_log_tracks_as_the_histories_did(log):
    random = np.random.default_rng(0)
    rows = log[:2000].sample(frac=1, random_state=0).reset_index(drop=True)
    rows["timestamp"] = rows["timestamp"].mask(random.random(len(rows)) < 0.2)
    trackers = Tracker(), Tracker()
    trackers[0].apply_log(rows)
    trackers[1].apply_log(stored(rows).log(pd.Index(rows["student"].unique())))
    columns = ["student", "skill", "responses", "ema", "bkt"]
    pd.testing.assert_frame_equal(*(tracker.table()[columns] for tracker in trackers))


def test_users_text_stays_text(better):
    lines = review_lines(replace(better, course="a\x1b[2J; rm", decision="held"), 1, False)
    assert "\x1b" not in "".join(lines)
    assert r"--course='a\x1b[2J; rm'" in lines[-1]


def test_intervals():
    assert [seconds_in(text) for text in ("7d", "1.5h", " 2 w")] == [604_800, 5400, 1_209_600]
    for text in ("7", "0d", "-1d", "1M", "9999d", ""):
        with pytest.raises(InputError, match="such as 7d"):
            seconds_in(text)
