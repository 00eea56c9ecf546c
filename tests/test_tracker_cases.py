"""Small inputs that other mastery systems have got wrong, each with its right answer."""

import doctest
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from mastery.models import Model, Policy, Skill, Tracker
from mastery.models import tracker as tracker_module
from mastery.models.model import Rates
from mastery.schemas import Deleted, InputError, limits
from mastery.schemas.erasure import student_hash
from support.reference import last_values

MONDAY = datetime(2026, 9, 14, tzinfo=UTC)


def answer(correct, question="q1", **fields):
    return {"student": "s1", "question": question, "correct": bool(correct)} | fields


def run(submissions, model=None):
    tracker = Tracker(model or Model())
    return tracker, tracker.apply(submissions).updates


def general(tracker):
    return tracker.mastery("s1")["(general)"]


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(tracker_module) == (0, 3)


def test_right_then_wrong():
    _, events = run([answer(1), answer(0)])
    assert [event.bkt for event in events] == pytest.approx([0.726829, 0.399665], abs=1e-6)
    assert [event.expected for event in events] == pytest.approx([0.41, 0.708780], abs=1e-6)
    assert [(event.ema, event.streak, event.sequence) for event in events] == [
        (0.3, 1, 1),
        (0.21, 0, 2),
    ]


def test_each_question_uses_its_own_guess():
    skill = Skill(by_question={"q1": Rates(guess=0.5), "q0": Rates(guess=0.1)})
    model = Model(skills={"a": skill}, q_matrix={"q0": ("a",), "q1": ("a",)})
    _, events = run([answer(1, "q1"), answer(0, "q0")], model)
    assert [event.bkt for event in events] == pytest.approx([0.548387, 0.295105], abs=1e-6)


@pytest.mark.parametrize("rights", [40, 5000])
def test_mastery_can_be_lost_after_any_run_of_rights(rights):
    tracker, events = run([answer(1)] * rights + [answer(0)] * 100)
    assert not general(tracker).mastered
    assert [event.change for event in events if event.change] == ["gained", "lost"]


@pytest.mark.parametrize("name", ["C++", "f(x", "a|b", "NA", "nan"])
def test_a_skills_name_does_not_change_its_numbers(name):
    def track(skill):
        model = Model(skills={skill: Skill(prior=0.5)}, q_matrix={"q1": (skill,)})
        return last_values(run([answer(1), answer(0)], model)[1])["default", "s1", skill]

    assert track(name) == track("a")


def test_ids_that_look_like_one_number_are_different_students():
    tracker, _ = run([answer(1, student=student) for student in ("007", "7", "7.0", 7)])
    table = tracker.table()
    assert table["student"].tolist() == ["007", "7", "7.0"]
    assert table["responses"].tolist() == [1, 2, 1]


def test_a_question_with_two_skills_moves_both_and_has_one_forecast():
    model = Model(skills={"a": Skill(prior=0.5)}, q_matrix={"q1": ("a", "b")})
    _, (a, b) = run([answer(1)], model)
    assert (a.skill, a.responses, b.skill, b.responses) == ("a", 1, "b", 1)
    assert a.expected == b.expected == pytest.approx((0.55 + 0.41) / 2)


def test_an_unknown_question_counts_toward_its_tags_or_general_until_a_model_knows_it():
    tracker, events = run([answer(1, "new"), answer(1, "tagged", skills=["loops"])])
    assert [event.skill for event in events] == ["(general)", "loops"]
    updates = tracker.set_model(Model(q_matrix={"new": ("a",), "tagged": ("a",)}))
    assert {update.skill for update in updates if isinstance(update, Deleted)} == {
        "(general)",
        "loops",
    }
    [moved] = [update for update in updates if not isinstance(update, Deleted)]
    assert (moved.skill, moved.responses, moved.cause, moved.model) == ("a", 2, "model", 2)
    assert moved.expected is None


def test_progress_follows_the_skill_through_a_new_q_matrix():
    model = Model(q_matrix={"q1": ("a",), "q2": ("c",)})
    tracker, events = run([answer(1), answer(1), answer(0, "q2")], model)
    reordered = tracker.set_model(Model(q_matrix={"q2": ("c",), "q1": ("a",)}))
    assert last_values(reordered) == last_values(events)
    tracker.set_model(Model(q_matrix={"q9": ("b",), "q2": ("c",)}))
    assert tracker.mastery("s1").keys() == {"(general)", "c"}


def test_a_retry_of_the_same_event_counts_once_and_another_outcome_is_a_conflict():
    tracker = Tracker()
    applied = tracker.apply(
        [
            answer(1, event_id="e1", timestamp=MONDAY),
            answer(1, event_id="e1", timestamp=MONDAY + timedelta(hours=1)),
            answer(0, event_id="e1"),
            answer(1, "q2", event_id="e1"),
            answer(1, event_id="e2"),
        ]
    )
    assert (general(tracker).responses, general(tracker).sequence) == (2, 2)
    assert (applied.counts["applied"], applied.counts["duplicate"]) == (2, 1)
    assert [position for position, _ in applied.rejected] == [2, 3]
    assert applied.rejected[0].reason.startswith("event_id: conflict")


@pytest.mark.parametrize(
    ("outcome", "rule", "right"),
    [
        ({"correct": True, "score": None}, "every", True),
        ({"correct": True, "score": 0.8}, "every", True),
        ({"correct": True, "assisted": True}, "every", False),
        ({"score": 0.8}, "first", False),
        ({"correct": False, "score": 0.9}, "average", True),
        ({"score": 0.1, "tests_passed": 9, "tests_total": 10}, "average", True),
        ({"score": 0.9, "tests_passed": 0, "tests_total": 0}, "average", True),
    ],
)
def test_which_outcome_decides(outcome, rule, right):
    submission = {"student": "s1", "question": "q1"} | outcome
    _, [event] = run([submission], Model(policy=Policy(rule=rule), course_median=0.85))
    assert event.correct is right


@pytest.mark.parametrize(("correction", "streak"), [({"revision": 1}, 3), ({"void": True}, 2)])
@pytest.mark.parametrize("arrives", [0, 3])
def test_a_regrade_or_a_void_repairs_the_streak(correction, streak, arrives):
    submissions = [answer(right, event_id=f"e{n}") for n, right in enumerate([1, 0, 1])]
    submissions.insert(arrives, answer(1, event_id="e1", **correction))
    tracker, events = run(submissions)
    assert general(tracker).streak == events[-1].streak == streak


def test_a_regrade_that_takes_mastery_away_says_so():
    tracker, events = run([answer(1, event_id=f"e{n}") for n in range(3)])
    assert events[-1].change == "gained"
    [event] = tracker.update(answer(0, event_id="e2", revision=1))
    assert (event.change, event.cause, event.correct) == ("lost", "correction", False)


def test_a_skill_voided_to_nothing_gets_a_tombstone():
    tracker, _ = run([answer(1, event_id="e1")])
    void = {"student": "s1", "event_id": "e1", "void": True}
    assert tracker.update(void) == [Deleted("default", "s1", "(general)")]


def test_a_grader_failure_is_not_a_wrong_answer():
    failure = {"student": "s1", "question": "q1", "tests_passed": 0, "tests_total": 0}
    tracker = Tracker()
    applied = tracker.apply([answer(1), answer(1), failure, answer(1)])
    assert (general(tracker).streak, applied.counts["ungraded"]) == (3, 1)


@pytest.mark.parametrize(
    ("passed", "median", "right"), [([0, 5, 10], 0.4, 1), ([0, 5, 10], 0.5, 0), ([10], 1.0, 1)]
)
def test_average_compares_the_mean_with_the_median(passed, median, right):
    attempts = [
        {"student": "s1", "question": "q1", "tests_passed": n, "tests_total": 10} for n in passed
    ]
    tracker, _ = run(attempts, Model(policy=Policy(rule="average"), medians={"q1": median}))
    assert (general(tracker).responses, general(tracker).streak) == (1, right)


def test_last_weeks_answers_give_the_state_that_they_would_have_on_time():
    week = [answer(day % 3, timestamp=MONDAY + timedelta(days=day)) for day in range(12)]
    assert last_values(run(week[7:] + week[:7])[1]) == last_values(run(week)[1])


def test_a_clock_years_ahead_is_rejected_and_holds_nothing_back():
    tracker = Tracker()
    with pytest.raises(InputError, match=r"timestamp: .* in the future"):
        tracker.update(answer(0, timestamp=datetime.now(UTC) + timedelta(days=900)))
    [event] = tracker.update(answer(1, timestamp=MONDAY))
    assert (event.responses, event.expected) == (1, 0.41)


@pytest.mark.parametrize("named", [{"student": "s1"}, {"student_hash": student_hash("s1")}])
def test_an_erased_student_stays_out_until_restored(named):
    export = [answer(1, event_id="e1"), answer(1, event_id="e1", course="maths")]
    tracker, events = run([*export, answer(1, student="s2")])
    events += tracker.update({"type": "erase"} | named)
    assert last_values(events).keys() == {("default", "s2", "(general)")}
    assert tracker.apply(export).counts["erased"] == 2
    assert tracker.table()["student"].tolist() == ["s2"]
    with pytest.raises(InputError, match="erased from every course"):
        tracker.update({"type": "restore", "student": "s1", "course": "maths"})
    tracker.update({"type": "restore", "student": "s1"})
    assert [event.responses for event in tracker.apply(export).updates] == [1, 1]


@pytest.mark.parametrize(
    "erasure", [{"type": "erase", "student": "s1"}, {"type": "erase_course"}], ids=str
)
def test_an_erasure_from_one_course_leaves_the_others(erasure):
    tracker, _ = run([answer(1), answer(1, course="maths")])
    assert tracker.update(erasure | {"course": "maths"}) == [Deleted("maths", "s1", "(general)")]
    assert tracker.update(answer(1, course="maths")) == []
    assert tracker.update(answer(1))[0].responses == 2


def test_each_course_has_its_own_verdict():
    by_streak = Model(course="a", policy=Policy(verdict="nccr", nccr_streak=1))
    by_ema = Model(course="b", policy=Policy(verdict="ema", threshold=0.5))
    events = Tracker(by_streak, by_ema).apply([answer(1, course=c) for c in "aaabbbccc"]).updates
    assert [(e.course, e.responses) for e in events if e.change] == [("a", 1), ("b", 2), ("c", 3)]


def test_limits_refuse_submissions_but_never_a_void(monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_OF_A_STUDENT", 2)
    monkeypatch.setattr(limits, "COURSES", 1)
    void = {"student": "s1", "event_id": "e9", "void": True, "timestamp": "2999-01-01T00:00:00Z"}
    applied = Tracker().apply(
        [answer(1)] * 3 + [answer(1, course="b"), void, void | {"course": "c"}]
    )
    assert [(at, reason.split(":")[0]) for at, reason in applied.rejected] == [
        (2, "student"),
        (3, "course"),
    ]
    assert applied.counts["applied"] == 4


def test_an_attempt_voided_under_another_rule_leaves_no_trace():
    tracker, _ = run([answer(0, event_id="e1")], Model(policy=Policy(rule="first")))
    tracker.set_model(Model())
    tracker.update({"student": "s1", "event_id": "e1", "void": True})
    tracker.set_model(Model(policy=Policy(rule="first")))
    assert [(event.responses, event.streak) for event in tracker.update(answer(1))] == [(1, 1)]


def test_flipping_between_groups_cannot_multiply_a_batchs_events_without_bound():
    practice = [answer(1, skills=[f"skill {number}"]) for number in range(500)]
    flips = [answer(1, skills=["skill 0"], group="ab"[number % 2]) for number in range(1000)]
    tracker, events = run(practice + flips)
    assert len(events) < 150_000
    assert last_values(events) == last_values(tracker.mastery("s1").values())
    assert {state["group"] for state in last_values(events).values()} == {"b"}


def test_a_void_with_no_student_is_applied_while_a_new_model_is_taken_up():
    tracker, _ = run([answer(1, event_id="e1"), answer(1, event_id="e2")])
    tracker.adopt(Model(), 2)
    tracker.apply([{"type": "void", "event_id": "unseen"}, answer(1, student="s2")])
    assert tracker.update({"type": "void", "event_id": "e1"})[-1].responses == 1
    with pytest.raises(InputError, match=r"^student: "):
        tracker.update({"type": "void", "event_id": "e2", "student": "s2"})


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_regrade_keeps_the_originals_tags_and_class_in_any_order(order):
    versions = [
        answer(0, event_id="e", skills=["loops"], group="9b"),
        answer(0, "q2", event_id="e", revision=1, skills=["lists"], group="9c"),
        answer(1, event_id="e", revision=2),
    ]
    tracker, _ = run([versions[place] for place in order])
    [event] = tracker.mastery("s1").values()
    assert (event.skill, event.group, event.streak) == ("loops", "9b", 1)


def test_a_regrade_of_another_question_does_not_keep_the_tags():
    original = answer(0, event_id="e", skills=["loops"])
    tracker, _ = run([original, answer(1, "q2", event_id="e", revision=1)])
    assert list(tracker.mastery("s1")) == ["(general)"]
