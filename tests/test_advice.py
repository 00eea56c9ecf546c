"""Recommendations and explanations."""

import json
import random
from datetime import timedelta
from statistics import mean

import msgspec
import pytest
from msgspec.structs import replace

from mastery.batch import simulate, train
from mastery.cli.student_show import show
from mastery.models import Model, Policy, Skill, Tracker
from mastery.models.model import Rates
from mastery.reports.teacher.students import MOST_STEPS, student_view
from mastery.schemas import InputError, Submission
from support.commands import mastery
from support.forecasts import with_random_forecast
from support.practice import practise
from support.traffic import START, random_model, random_submissions, with_corrections
from support.workers import drained, kafka_options, send

LATER = START + timedelta(days=30)
GUESSES = {"hard": 0.1, "fair": 0.6, "easy": 0.8}
MODEL = Model(
    skills={"loops": Skill(by_question={q: Rates(guess=guess) for q, guess in GUESSES.items()})},
    q_matrix=dict.fromkeys(GUESSES, ("loops",)) | {"a": ("lists",), "b": ("lists",)},
)


def answered(model, *answers):
    tracker = Tracker(model)
    tracker.apply({"student": "s", "question": q, "correct": bool(right)} for q, right in answers)
    return tracker


def questions(tracker, **options):
    return [each.question for each in tracker.recommend("s", **options).questions]


def busy(seed):
    draw = random.Random(seed)
    model = with_random_forecast(random_model(draw), draw)
    submissions = with_corrections(random_submissions(draw, 40, students=3), draw)
    tracker = Tracker(model)
    tracker.apply(submissions)
    return draw, model, submissions, tracker


def test_an_explanation_shows_how_each_response_moved_the_scores():
    [why] = answered(MODEL, ("a", 1), ("b", 0)).explain("s")
    assert [(s.question, s.correct, s.ema, s.streak_change) for s in why.steps] == [
        ("a", True, 0.3, 1),
        ("b", False, 0.21, -1),
    ]
    assert [s.bkt_change for s in why.steps] == pytest.approx([0.426829, -0.327164], abs=1e-6)
    assert why.reason == (
        "With 1 of 2 right, BKT is 0.399 (mastery is 0.95), "
        "and 2 more right answers in a row would reach it."
    )


def test_a_page_gets_only_the_latest_steps_of_a_long_history():
    tracker = answered(MODEL, *[("a", n % 3 == 0) for n in range(MOST_STEPS + 1)], ("easy", 1))
    lists, loops = tracker.explain("s")
    assert len(lists.steps) == lists.responses == MOST_STEPS + 1
    shared = replace(lists, steps=lists.steps[-MOST_STEPS // 2 :])
    assert student_view(tracker, "default", "s").skills == [shared, loops]
    [alone] = student_view(tracker, "default", "s", "lists").skills
    assert alone == replace(lists, steps=lists.steps[1:])


@pytest.mark.parametrize("verdict", ["bkt", "ema", "nccr"])
@pytest.mark.parametrize("past", [(), (0, 0, 0), (0, 1), (1,) * 9])
def test_exactly_that_many_right_answers_give_mastery(verdict, past):
    tracker = answered(replace(MODEL, policy=Policy(verdict=verdict)), *(("a", r) for r in past))
    [why] = tracker.explain("s", skill="lists")
    verdicts = [why.mastered]
    for _ in range(why.rights_to_mastery):
        verdicts.append(tracker.update({"student": "s", "question": "a", "score": 1})[0].mastered)
    assert verdicts == [False] * why.rights_to_mastery + [True]


def test_mastery_that_cannot_be_reached_is_said_to_be_so():
    [why] = answered(replace(MODEL, skills={"lists": Skill(forget=0.5)}), ("a", 1)).explain("s")
    assert why.rights_to_mastery is None
    assert "no run of right answers" in why.reason


@pytest.mark.parametrize("seed", range(20))
def test_explanations_end_in_the_published_state(seed):
    tracker = busy(seed)[3]
    states, explained = tracker.mastery("s0"), tracker.explain("s0")
    assert [why.skill for why in explained] == sorted(states)
    for why in explained:
        state = states[why.skill]
        assert len(why.steps) == state.responses
        for field in ("ema", "streak", "bkt", "mastered"):
            assert getattr(why, field) == getattr(why.steps[-1], field)
            assert getattr(why, field) == pytest.approx(getattr(state, field))


@pytest.mark.parametrize("seed", range(20))
def test_a_recommendations_chance_is_what_the_event_would_expect(seed):
    _, model, submissions, tracker = busy(seed)
    advice = tracker.recommend("s0", candidates=list(model.q_matrix), at=LATER)
    for each in advice.questions:
        other = Tracker(model)
        other.apply(submissions)
        answer = {"student": "s0", "question": each.question, "score": 1, "timestamp": LATER}
        assert other.update(answer)[0].expected == each.expected
    distances = [abs(each.expected - 0.7) for each in advice.questions]
    assert distances == sorted(distances)


@pytest.mark.parametrize("seed", range(20))
def test_advice_on_a_stale_student_is_under_the_new_model_and_changes_nothing(seed):
    draw, _, _, asked = busy(seed)
    unasked, model = busy(seed)[3], with_random_forecast(random_model(draw), draw)
    asked.adopt(model, 2)
    advice = asked.explain("s0"), asked.recommend("s0", at=LATER)
    asked.recommend("stranger")
    asked.explain("s0", "elsewhere")
    assert asked.is_stale
    assert (list(asked.courses), len(asked.course("default").students)) == (["default"], 3)
    assert asked.recompute() == unasked.set_model(model)
    assert advice == (unasked.explain("s0"), unasked.recommend("s0", at=LATER))
    assert msgspec.json.decode(msgspec.json.encode(advice[1]), type=type(advice[1])) == advice[1]


def test_questions_are_of_unmastered_skills_and_nearest_the_target():
    tracker = answered(MODEL, ("a", 1), ("a", 1), ("a", 1))
    assert questions(tracker) == ["fair", "easy", "hard"]
    assert questions(tracker, target=0.3, count=2) == ["hard", "fair"]
    advice = tracker.recommend("s", candidates=["hard", "b", "typo", "hard"])
    assert ([each.question for each in advice.questions], advice.unknown) == (["hard"], ["typo"])
    assert advice.questions[0].reason == (
        "Practises loops, which is not yet started, "
        "with a chance of success of 34% against a target of 70%."
    )
    assert questions(tracker, candidates=[]) == []


def test_a_question_just_solved_is_left_out_and_so_is_one_that_can_give_no_response():
    answers = [("fair", 1), ("easy", 0), ("a", 0)]
    assert set(questions(answered(MODEL, *answers), recent=3)) == {"easy", "hard", "a", "b"}
    assert "fair" in questions(answered(MODEL, *answers), recent=2)
    first = replace(MODEL, policy=Policy(rule="first"))
    assert set(questions(answered(first, *answers), recent=0)) == {"hard", "b"}


def test_the_weakest_skill_comes_first():
    advice = answered(MODEL, ("a", 1), ("hard", 0)).recommend("s")
    assert [weak.skill for weak in advice.weakest] == ["loops", "lists"]


def test_with_no_model_the_questions_are_those_that_anybody_has_submitted():
    tracker = Tracker()
    assert (tracker.explain("s"), questions(tracker)) == ([], [])
    tracker.update({"student": "t", "question": "plain", "correct": True})
    assert questions(tracker) == ["plain"]
    tracker.update({"student": "t", "question": "tagged", "correct": True, "skills": ["loops"]})
    assert questions(tracker) == ["tagged"]


@pytest.mark.parametrize(
    "wrong",
    [{"count": 0}, {"target": 70}, {"target": float("nan")}, {"recent": -1}, {"candidates": "a"}],
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InputError, match=f"^{next(iter(wrong))}: expected"):
        Tracker(MODEL).recommend("s", **wrong)


def test_following_the_recommendations_reaches_mastery_sooner():
    course = simulate(students=150, questions=60, skills=6, years=1)
    model = train(course.log, rule="every", variant="plain")
    asked = {
        order: mean(practise(model, course.model, order, seed)[0] for seed in range(12))
        for order in ("recommended", "fixed", "random")
    }
    assert asked["recommended"] < 0.8 * min(asked["fixed"], asked["random"])


@pytest.fixture
def files(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("student,question,correct\n007,a,1\n007,b,0\n7,a,1\n")
    replace(MODEL, q_matrix=MODEL.q_matrix | {"\x1b[2J[red]": ("lists",)}).save(tmp_path / "m.json")
    return {"log": log, "model": tmp_path / "m.json"}


def test_the_command_reads_a_log(files):
    done = mastery(
        "student", "show", "007", "--log", files["log"], "--model", files["model"], "--json"
    )
    result = json.loads(done.stdout)
    assert result["skills"][0]["bkt"] == pytest.approx(0.399665, abs=1e-6)
    assert result["recommendations"]["questions"][0]["question"] == "fair"


def test_the_command_prints_steps_and_keeps_users_text_as_text(files, capsys):
    show("007", **files, skill="lists")
    printed = capsys.readouterr().out
    assert "0.399 -0.327" in printed
    assert r"\x1b[2J[red]: Practises lists" in printed
    with pytest.raises(InputError, match="no submissions by the student"):
        show("8", **files)
    with pytest.raises(InputError, match=r"has no .lsts"):
        show("007", **files, skill="lsts")
    with pytest.raises(InputError, match="need --log"):
        show("007", model=files["model"])


def test_the_command_reads_a_running_deployment(connection, start_worker):
    worker = start_worker(connection).ready()
    answer = {"student": "s", "question": "a", "skills": ("lists",)}
    send(connection, [Submission(**answer, correct=right) for right in (True, False)])
    drained(worker)
    printed = mastery("student", "show", "s", *kafka_options(connection)).stdout
    assert "lists: With 1 of 2 right, BKT is 0.399" in printed
    assert "a: Practises lists" in printed
