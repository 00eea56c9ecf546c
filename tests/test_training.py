import json
import os

import numpy as np
import pandas as pd
import pytest

from mastery.batch import simulate, train
from mastery.batch.bkt import VARIANTS, fit_skills, verdict_fault
from mastery.batch.domain import match_skills
from mastery.batch.evaluation.folds import student_folds
from mastery.batch.training import recipe, responses
from mastery.models.model import Model, Skill
from mastery.models.replay import replay
from mastery.models.tracker import Tracker
from mastery.schemas import InputError
from mastery.schemas.readers import read_log, read_q_matrix
from support.bkt import answers, responses_from, verdicts
from support.commands import mastery

QUESTIONS = [f"q{number}" for number in range(10)]
ONE_SKILL = dict.fromkeys(QUESTIONS, ("a",))
TWO_SKILLS = {question: ("ab"[place % 2],) for place, question in enumerate(QUESTIONS)}


@pytest.fixture(scope="module")
def course():
    return simulate(students=300, questions=40, skills=4)


@pytest.fixture(scope="module")
def small():
    return responses_from(Skill(), QUESTIONS, students=60)


def test_with_no_options_the_tags_are_the_expert_and_partial_scores_are_averaged(course):
    model = train(course.log)
    assert model.q_matrix == course.q_matrix
    assert model.policy.rule == "average"
    shares = course.log.tests_passed / course.log.tests_total
    means = shares.groupby([course.log.question, course.log.student]).mean()
    assert model.medians == pytest.approx(means.groupby("question").median().to_dict())
    held_out = model.training.held_out
    assert (held_out.students, len(held_out.variants)) == (60, 8)
    assert held_out.beats_single_skill
    assert all(model.training.figures.auc > other.auc for other in held_out.baselines.values())


def test_a_log_taken_in_parts_gives_the_same_model(course, monkeypatch):
    erasures = pd.DataFrame({"type": "erase", "student": ["s001", "s299"]})
    log = pd.concat([course.log, erasures], ignore_index=True)
    whole = train(log, variant="guess-by-question")
    assert whole.training.students == 298
    monkeypatch.setattr(responses, "_ROWS_AT_A_TIME", 3000)
    assert train(log, variant="guess-by-question").to_bytes() == whole.to_bytes()


def test_a_model_file_names_no_student(course):
    text = train(course.log.assign(student="pupil-" + course.log.student)).to_bytes()
    assert b"pupil" not in text


@pytest.mark.parametrize(
    ("true", "chosen"),
    [(Skill(), "plain"), (Skill(prior=0.7, learn=0.1, guess=0.05, forget=0.035), "forgetting")],
)
def test_the_variant_is_the_simplest_that_fits(true, chosen):
    log = responses_from(true, QUESTIONS * 4, students=1000)
    assert train(log, q_matrix=ONE_SKILL).training.variant == chosen


def test_nothing_is_fitted_on_the_students_who_are_scored(course, monkeypatch):
    seen, prepare = [], recipe.Recipe.prepare
    monkeypatch.setattr(
        recipe.Recipe, "prepare", lambda self, log: seen.append(log) or prepare(self, log)
    )
    model = train(course.log, variant="plain", seed=5)
    held = student_folds(course.log.student, seed=5) == 0
    assert set(seen[1].student) == set(course.log.student[~held])
    trial = train(course.log[~held], variant="plain", seed=5)
    scored = replay(course.log[held].reset_index(drop=True), trial)
    rmse = np.sqrt(np.square(scored.expected - scored.correct).mean())
    assert model.training.figures.rmse == pytest.approx(rmse, abs=1e-6)


@pytest.mark.parametrize("given", [True, False])
def test_coin_flips_cannot_be_forecast(given):
    log = responses_from(Skill(guess=0.5, slip=0.5), QUESTIONS * 2, students=1000)
    pairs = {question: (f"k{n % 3}", f"k{3 + n % 2}") for n, question in enumerate(QUESTIONS)}
    training = train(log, q_matrix=pairs if given else None).training
    assert training.figures.auc == pytest.approx(0.5, abs=0.03)
    assert training.variant == "plain"
    assert not training.held_out.beats_single_skill


@pytest.mark.parametrize("q_matrix", [ONE_SKILL, None])
@pytest.mark.parametrize(("rows", "correct"), [(600, True), (600, False), (1, True), (1, False)])
def test_answers_that_teach_nothing_are_flagged_and_harmless(small, rows, correct, q_matrix):
    model = train(small.head(rows).assign(correct=correct), q_matrix=q_matrix)
    assert all("thin" in evidence.flags for evidence in model.training.skills.values())
    assert not any(verdicts(model, answers("q0", [False] * 10)))


def test_a_skills_name_changes_no_number(small):
    plain = train(small, q_matrix=ONE_SKILL).skills["a"]
    for name in ["C++", "f(x", "a|b", "NA", "nan"]:
        assert train(small, q_matrix=dict.fromkeys(QUESTIONS, name)).skills[name] == plain


def test_a_question_with_two_skills_trains_both_and_is_scored_once(small):
    model = train(small, q_matrix=dict.fromkeys(QUESTIONS, ("a", "b")), variant="plain")
    assert model.skills["a"] == model.skills["b"] == fit_skills(small, ONE_SKILL)["a"]
    assert model.training.held_out.responses == len(small) / 5


def test_an_unseen_question_is_forecast_from_the_course():
    easy = responses_from(Skill(prior=0.8, guess=0.6, slip=0.03), QUESTIONS, students=200)
    [event] = Tracker(train(easy, q_matrix=TWO_SKILLS)).update(*answers("unseen", [True]))
    assert event.skill == "(general)"
    assert event.expected == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("q_matrix", [None, TWO_SKILLS, {"q0": "a"}])
def test_a_skill_that_the_new_log_lacks_keeps_its_parameters(small, q_matrix):
    before = train(small, q_matrix=TWO_SKILLS, threshold=0.9, course="py101")
    only_a = small[small.question.map(TWO_SKILLS) == ("a",)].head(200)
    after = train(only_a, q_matrix=q_matrix, previous=before)
    assert after.skills["b"] == before.skills["b"]
    assert after.skills["a"] != before.skills["a"]
    assert after.training.skills["b"].flags == ("kept",)
    assert (after.course, after.policy) == ("py101", before.policy)
    assert q_matrix or after.q_matrix == before.q_matrix


def test_a_kept_skill_is_bounded_for_a_new_threshold(small):
    before = Model(skills={"b": Skill(prior=0.8)})
    after = train(small, q_matrix=ONE_SKILL, previous=before, threshold=0.7)
    assert after.training.skills["b"].flags == ("kept", "bounded")


def test_a_kept_skill_takes_the_values_that_are_held_still(small):
    before = Model(skills={"b": Skill(learn=0.11)})
    after = train(small, q_matrix=ONE_SKILL, previous=before, fixed={"slip": 0.07})
    assert after.skills["b"] == Skill(learn=0.11, slip=0.07)


def test_learned_skills_keep_their_names(course):
    untagged = course.log.assign(skills=[()] * len(course.log))
    after = train(untagged, previous=course.model, skills=4, variant="plain")
    assert after.training.domain == "dina"
    named = {name for name in course.model.skills if name in after.skills}
    assert len(named) >= 3
    assert all(after.training.skills[name].typical_questions for name in named)
    assert train(untagged, previous=after, variant="plain").training.domain == "dina"


def test_what_was_asked_for_stands_until_it_is_taken_back(small):
    fixed = {"slip": 0.07, ("a", "guess"): 0.21}
    first = train(small, q_matrix=TWO_SKILLS, fixed=fixed, variant="forgetting")
    second = train(small, previous=first, fixed={"prior": 0.4})
    third = train(small, previous=second)
    a, b = third.skills["a"], third.skills["b"]
    assert (a.slip, a.guess, a.prior, b.slip, b.prior) == (0.07, 0.21, 0.4, 0.07, 0.4)
    assert third.training.variant == "forgetting"

    freed = train(small, previous=third, fixed={"slip": None}, variant="auto")
    assert freed.skills["a"].slip != 0.07
    assert (freed.skills["a"].guess, len(freed.training.held_out.variants)) == (0.21, 8)


def test_the_number_of_skills_stands_and_a_retired_skills_values_go(course):
    first = train(course.log, fixed={("loops", "slip"): 0.07}, variant="plain")
    second = train(course.log, previous=first, skills=1)
    assert "loops" not in second.skills
    assert second.training.options.fixed == ()
    assert len(set(train(course.log, previous=second).q_matrix.values())) == 1


def test_als_always_starts_from_the_experts_own_q_matrix(course):
    expert = course.q_matrix | {"ex01": ("strings",), "ex02": ("strings",)}
    first = train(course.log, q_matrix=expert, domain="als-expert", variant="plain")
    assert "ex01" in {change.question for change in first.training.changes}
    again = train(course.log, previous=first)
    assert again.training.changes == first.training.changes
    assert again.training.held_out == first.training.held_out
    without = train(course.log[course.log.question != "ex01"], previous=first)
    assert without.q_matrix["ex01"] == first.q_matrix["ex01"]


def topic_by_topic(shuffled):
    """Each student works through four of eight topics, on questions drawn from large pools."""
    random, parts = np.random.default_rng(0), []
    for topic in range(8):
        skill = Skill(prior=0.1 + topic / 12, guess=0.1 + topic / 30)
        rows = responses_from(skill, ["any"] * 12, students=300, seed=topic)
        rows["question"] = [f"{topic}-{n}" for n in random.integers(120, size=len(rows))]
        parts.append(rows[np.repeat(random.random(300) < 0.5, 12)])
    log = pd.concat(parts, ignore_index=True)
    return log.assign(question=random.permutation(log.question)) if shuffled else log


def test_a_log_too_sparse_for_dina_is_grouped_by_its_order_if_that_forecasts_better():
    model = train(topic_by_topic(shuffled=False), variant="plain")
    assert (model.training.domain, model.training.held_out.beats_single_skill) == (
        "co-practice",
        True,
    )
    topics = {question: (question[0],) for question in model.q_matrix}
    matching = match_skills(model.q_matrix, topics)
    assert (len(matching.pairs), matching.differing) == (8, pytest.approx(0, abs=0.005))

    assert train(topic_by_topic(shuffled=True), variant="plain").training.domain == "dina"
    asked = train(topic_by_topic(shuffled=False), variant="plain", domain="dina")
    assert asked.training.domain == "dina"


def test_a_short_course_of_one_skill_is_not_cut_up_by_its_questions_difficulty():
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 1, (60, 1)) + np.linspace(2, -2, 20)
    log = responses_from(Skill(), [f"q{number}" for number in range(20)], students=60)
    log["correct"] = (random.logistic(size=log_odds.shape) < log_odds).ravel()
    assert set(train(log).q_matrix.values()) == {("skill 1",)}


def test_an_erased_student_leaves_no_trace(small):
    # Ids of their own, since those that are made up depend on the whole table.
    small = small.assign(event_id=[f"e{row}" for row in range(len(small))])
    stranger = small.head(10).assign(student="gone", question="theirs", skills="secret")
    erasure = pd.DataFrame({"type": ["erase"], "student": ["gone"]})
    log = pd.concat([small, stranger, erasure])
    assert train(log, q_matrix=ONE_SKILL) == train(small, q_matrix=ONE_SKILL)


def test_several_courses_need_a_choice(small):
    log = pd.concat([small.assign(course="py101"), small.head(50).assign(course="py102")])
    with pytest.raises(InputError, match=r"2 courses.*py101.*py102.*--course"):
        train(log)
    model = train(log, course="py102", q_matrix=ONE_SKILL)
    assert (model.course, model.training.responses) == ("py102", 50)


def test_a_pass_mark_means_that_attempts_are_judged_by_it(course):
    policy = train(course.log, pass_mark=0.5, variant="plain").policy
    assert (policy.rule, policy.pass_mark) == ("every", 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 95}, "threshold: expected a number between 0 and 1, got 95"),
        ({"threshold": float("nan")}, "threshold"),
        ({"verdict": "nccr", "threshold": 0.9}, "nccr verdict has none"),
        ({"rule": "average", "pass_mark": 0.5}, "average rule has none"),
        ({"variant": "forgets"}, "variant: expected"),
        ({"fixed": {"slips": 0.1}}, "fixed: expected one of"),
        ({"fixed": {("c", "slip"): 0.1}}, "no skill named 'c'"),
        ({"fixed": {"forget": 0.3}}, "skill 'a': right answers never reach"),
        ({"fixed": {"guess": 1, "slip": 1}}, "skill 'a': wrong answers count"),
        ({"q_matrix": {"Q0": "a"}}, "none of the log's questions"),
        ({"q_matrix": None, "domain": "expert"}, "needs a Q-matrix"),
        ({"skills": 3}, "number of skills from the Q-matrix"),
        ({"q_matrix": None, "domain": "co-practice", "skills": 3}, "its own number of skills"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_named(small, options, message):
    with pytest.raises(InputError, match=message):
        train(small, **{"q_matrix": ONE_SKILL} | options)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot choose cores here")
def test_one_core_and_all_cores_write_the_same_file(tmp_path):
    mastery("simulate", "--no-tags", "--skills", 3, "--questions", 24, cwd=tmp_path)
    every = mastery("train", "simulated.csv", "--out", "all.json", cwd=tmp_path)
    mastery(
        *("train", "simulated.csv", "--out", "one.json"),
        cwd=tmp_path,
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert (tmp_path / "one.json").read_bytes() == (tmp_path / "all.json").read_bytes()
    for said in ("Attempt rule: average", "BIC favours", "baseline: random", "Typical questions"):
        assert said in every.stdout


def test_the_command_takes_options_and_keeps_names_as_text(small, tmp_path):
    name = "[red]a:b\x1b[2J"
    small.assign(skills=name).to_csv(tmp_path / "log.csv", index=False)
    options = ["--fix", f"{name}:slip=0.07", "--verdict", "ema", "--lambda", "0.5", "--json"]
    done = mastery("train", "log.csv", "--out", "m.json", *options, cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (result["skills"][name]["slip"], result["policy"]["ema_weight"]) == (0.07, 0.5)
    shown = mastery("model", "show", "m.json", cwd=tmp_path).stdout
    assert "Held still: [red]a:b" in shown
    assert "\x1b" not in shown
    assert "no better than a single skill" in shown


@pytest.mark.parametrize("name", ["assistments09", "statics"])
def test_every_skill_of_real_data_gives_verdicts_that_make_sense(learner_data, name):
    log = read_log(learner_data / name / "train.csv")
    q_matrix = read_q_matrix(learner_data / name / "q_matrix.csv")
    replayed = replay(log, Model())
    for variant in VARIANTS:
        skills = fit_skills(replayed, q_matrix, variant=variant)
        assert len(skills) > 90
        assert not [key for key, skill in skills.items() if verdict_fault(skill, 0.95)]

    # And through the tracker itself, for the model that `train` makes with no options.
    tracker = Tracker(train(log, q_matrix=q_matrix))
    questions = {skill: question for question, own in q_matrix.items() for skill in own}
    run = [False] * 200 + [True] * 200 + [False] * 200
    for skill, question in (questions | {"(general)": "unseen"}).items():
        events = tracker.apply(answers(question, run, student=skill)).updates
        mastered = [event.mastered for event in events if event.skill == skill]
        assert (any(mastered[:200]), mastered[399], mastered[-1]) == (False, True, False), skill
