"""The drift analysis: what it finds, what it must not find, and how it divides a log."""

from functools import cache

import msgspec
import numpy as np
import pandas as pd
import pytest

from mastery.batch import simulate, train
from mastery.batch.drift_analysis import TooFewPeriodsError, drift
from mastery.batch.drift_analysis.estimates import auc_of
from mastery.batch.drift_analysis.periods import Calendar
from mastery.batch.drift_analysis.q_matrix_changes import q_matrix_shifts
from mastery.batch.evaluation.scores import auc
from mastery.batch.evaluation.timeline import Timeline
from mastery.batch.training import source
from mastery.models.model import Model, Policy
from mastery.schemas.drift_report import DriftReport
from mastery.schemas.errors import InputError
from mastery.schemas.log import as_log
from mastery.schemas.readers import read_log, read_q_matrix

USUAL = {"prior": 0.3, "learn": 0.15, "guess": 0.2, "slip": 0.1}


def cohort(period, students, *, seed=0, length=10, **changes):
    """Students who follow BKT in the skills a, b and c. `a={"slip": 0.3}` changes a parameter."""
    random, parts = np.random.default_rng([seed, *period.encode()]), []
    for skill in "abc":
        rates = USUAL | changes.get(skill, {})
        known = random.random(students) < rates["prior"]
        for step in range(length):
            right = random.random(students) < np.where(known, 1 - rates["slip"], rates["guess"])
            names = [f"pupil-{period}-{number}" for number in range(students)]
            columns = {"student": names, "question": f"{skill}{step}", "correct": right}
            parts.append(pd.DataFrame(columns | {"skills": skill, "period": period}))
            known |= random.random(students) < rates["learn"]
    return pd.concat(parts, ignore_index=True)


def light(*cohorts, **options):
    return drift(pd.concat(cohorts, ignore_index=True), light=True, **options)


@cache
def steady():
    return simulate(students=300, questions=24, skills=4)


def test_the_papers_loss_is_caught_and_the_planted_skills_are_named():
    planted = ("loops", "lists", "files")
    made = simulate(students=4_000, questions=50, drift=planted, drift_size=1.25, seed=2)
    report = drift(made.log, rule="every", light=True)
    assert report.drifted
    assert report.retrain
    assert 0.012 < report.pairs[0].auc_loss["bkt"] < 0.032
    assert {each.skill for each in report.skills} == set(planted)
    harder = {each.question for each in report.questions if each.change < 0}
    assert len(harder) >= 10
    assert harder <= {name for name, skills in made.q_matrix.items() if set(skills) & set(planted)}
    assert report.verdict.startswith("Drift found: retrain on the data of 2024-25.")


@pytest.mark.parametrize("small", [150, 30])
def test_a_cohort_dealt_at_random_has_not_drifted(small):
    log = steady().log
    student, names = pd.factorize(log["student"])
    reports = []
    for seed in range(10):
        late = np.random.default_rng(seed).permutation(len(names))[student] < small
        reports.append(drift(log.assign(period=late + 1), rule="every", light=True, seed=seed))
    assert not any(report.drifted for report in reports)
    assert sum(bool(r.skills or r.questions or r.mix[0].changed) for r in reports) <= 1
    assert all(report.verdict.startswith("No drift found") for report in reports)
    assert f"only {small} students" in reports[0].verdict


@pytest.mark.parametrize(
    ("parameter", "value"), [("prior", 0.65), ("learn", 0.35), ("guess", 0.4), ("slip", 0.25)]
)
def test_the_parameter_that_moved_is_the_one_named(parameter, value):
    (found,) = light(cohort("1", 1_000), cohort("2", 1_000, b={parameter: value})).skills
    assert (found.skill, found.changed) == ("b", [parameter])
    assert found.parameters[parameter] == pytest.approx([USUAL[parameter], value], abs=0.06)


def test_a_skill_is_not_blamed_for_the_questions_that_it_shares():
    q_matrix = {f"{skill}{step}": [skill] for skill in "abc" for step in range(10)}
    q_matrix |= {f"b{step}": ["b", "c"] for step in range(5)}
    report = light(cohort("1", 600), cohort("2", 600, b={"slip": 0.4}), q_matrix=q_matrix)
    assert [each.skill for each in report.skills] == ["b"]


def test_the_verdict_says_which_models_are_stale():
    old = {"a": {"prior": 0.8}, "b": {"slip": 0.35}}
    report = light(cohort("T9", 400, **old), cohort("T10", 400), cohort("T11", 400))
    assert [(p.earlier, p.later) for p in report.pairs if p.drifted] == [
        ("T9", "T10"),
        ("T9", "T11"),
    ]
    assert (report.drifted, report.retrain) == (True, False)
    assert "retrain a model that dates from T9 or before" in report.verdict
    first = [cell.auc for cell in report.rows("bkt")[0]]
    assert report.averages[0].as_training == pytest.approx(np.mean(first[1:]), abs=1e-5)


def test_a_year_that_has_only_begun_has_not_drifted():
    log = steady().log
    begun = log[log["timestamp"] < pd.Timestamp("2024-11-15", tz="UTC")]
    report = drift(begun, rule="every", light=True)
    assert not report.drifted
    assert report.left_out["on questions that some period did not set"] > 2_000
    assert report.mix[0].changed
    assert report.mix[0].retired > 0.5
    assert drift(begun, rule="every", light=True, all_questions=True).drifted


def test_periods_with_no_question_in_common_are_compared_by_skill():
    later = cohort("2", 100)
    report = light(cohort("1", 100), later.assign(question="new " + later["question"]))
    assert not report.protocol.common_questions
    assert (report.drifted, report.mix[0].new, report.skills_tested) == (False, 1, 3)


def test_nobody_is_scored_by_a_model_that_was_fitted_on_them():
    """The same students give the same random answers twice, which a leak would forecast."""
    first = cohort("1", 40)
    first["correct"] = np.random.default_rng(0).random(len(first)) < 0.5
    first["skills"] = first["question"]
    report = light(first, first.assign(period="2"))
    assert len({cell.auc for cell in report.table if cell.model == "bkt"}) == 1
    assert report.table[0].auc < 0.53


def test_forecasting_only_the_held_out_students_changes_no_forecast():
    made = steady()
    timeline = Timeline(made.log, Model(policy=Policy(rule="average"), course_median=0.7))
    held = timeline.responses["student"].cat.codes.to_numpy() % 3 == 1
    some, everyone = (
        timeline.forecast(made.q_matrix, made.model.skills, held, only_held=only).held_out
        for only in (True, False)
    )
    assert np.array_equal(some, everyone)


def test_the_interval_is_that_of_resampling_students():
    random = np.random.default_rng(0)
    student = np.repeat(np.arange(80), 30)
    forecast = (random.random(80)[student] + random.random(len(student)) / 4) / 1.25
    correct = random.random(len(student)) < (forecast + random.random(80)[student]) / 2
    draws = [np.arange(2_400).reshape(80, 30)[random.integers(80, size=80)] for _ in range(500)]
    resampled = np.std([auc(correct[rows.ravel()], forecast[rows.ravel()]) for rows in draws])
    assert auc_of(correct, forecast, student, 80).error(80) == pytest.approx(resampled, rel=0.12)


def test_more_samples_of_a_small_period_do_not_narrow_its_interval():
    cohorts = cohort("1", 40), cohort("2", 400)
    one, many = (light(*cohorts, samples=samples, sample_size=50) for samples in (1, 5))
    assert [period.sampled for period in many.periods] == [False, True]
    assert one.periods[1].scored_students == 50
    assert many.periods[1].scored_students > 150

    def width(report, period):
        cell = report.rows("bkt")[period][period]
        return cell.high - cell.low

    assert width(many, 0) == pytest.approx(width(one, 0), rel=0.15)
    assert width(many, 1) < 0.7 * width(one, 1)


def test_a_sample_holds_whole_students_up_to_its_number_of_assignments():
    report = drift(steady().log, rule="every", light=True, sample_size=300)
    assert report.protocol.unit == "assignment"
    assert [period.scored_students for period in report.periods] == [50, 50]


def test_a_moved_q_matrix_is_told_from_the_noise_of_refitting():
    def period(first, skill_of):
        random = np.random.default_rng(first)
        known = (random.random((400, 3)) < 0.5)[:, skill_of]
        right = random.random(known.shape) < np.where(known, 0.85, 0.15)
        number, question = np.indices(right.shape).reshape(2, -1)
        number += first
        columns = {"student": number, "number": number, "question": question.astype(str)}
        return pd.DataFrame(columns | {"correct": right.ravel()})

    usual = np.arange(18) % 3
    periods = period(0, usual), period(1_000, usual), period(2_000, np.r_[[0] * 6, usual[6:]])
    same, moved = q_matrix_shifts(periods, ["1", "2", "3"], 0, lambda _: None)
    assert (same.changed, moved.changed, moved.skills) == (False, True, 3)
    assert moved.between == pytest.approx(8 / 54, abs=0.03)


def test_the_report_is_repeatable_survives_json_and_names_no_student():
    log = pd.concat([cohort("1", 60), cohort("2", 60, a={"guess": 0.5})]).drop(columns="skills")
    report = drift(log)
    assert report.models == ["bkt", "bkt-forgetting", "ema", "nccr", "forecast"]
    assert report.protocol.domain == "dina"
    assert all(cell.low < cell.auc < cell.high for cell in report.table)
    text = msgspec.json.encode(report)
    assert msgspec.json.decode(text, type=DriftReport) == report == drift(log)
    assert b"pupil" not in text


def test_the_forecasts_table_knows_how_hard_each_question_is():
    report = drift(steady().log, rule="every")
    for by_bkt, by_forecast in zip(report.rows("bkt")[0], report.rows("forecast")[0], strict=True):
        assert by_forecast.auc > by_bkt.auc


def test_a_model_lends_its_rule_and_its_q_matrix():
    model = Model(policy=Policy(rule="first"), q_matrix=dict.fromkeys(steady().q_matrix, ("one",)))
    report = drift(steady().log, model=model, light=True)
    assert (report.protocol.rule, report.protocol.domain, report.skills_tested) == (
        "first",
        "model",
        1,
    )


@pytest.fixture
def learnings(monkeypatch):
    """The students and the options of each Q-matrix that is learned."""
    learn, calls = source.learn_q_matrix, []

    def noting(responses, **options):
        calls.append((set(responses["student"]), options))
        return learn(responses, **options)

    monkeypatch.setattr(source, "learn_q_matrix", noting)
    return calls


@pytest.mark.parametrize(("lent", "skills"), [(False, None), (True, None), (True, 3)])
def test_a_learned_q_matrix_owes_nothing_to_the_fold_that_is_scored(lent, skills, learnings):
    log = simulate(students=80, questions=8, skills=2, tags=False).log
    model = train(log, variant="plain", skills=skills) if lent else None
    learnings.clear()
    drift(log, model=model, light=True)
    students, options = zip(*learnings[-5:], strict=True)
    assert [(each["skills"], each["previous"]) for each in options] == [(skills, {})] * 5
    assert not set.intersection(*students)


def test_a_refined_q_matrix_is_refined_again_from_the_experts_without_each_fold(learnings):
    course = simulate(students=400, questions=12, skills=2, tags=False)
    expert = course.q_matrix | {"ex01": ("conditionals",), "ex02": ("conditionals",)}
    model = train(course.log, q_matrix=expert, domain="als-expert", variant="plain")
    assert model.training.changes
    learnings.clear()
    drift(course.log, model=model, light=True)
    students, options = zip(*learnings, strict=True)
    assert len(students) == 5
    assert not set.intersection(*students)
    for each in options:
        assert (each["domain"], each["previous"]) == ("als-expert", {})
        assert {name: set(row) for name, row in each["expert"].items()} == {
            name: set(row) for name, row in expert.items()
        }


def test_responses_that_are_all_right_have_no_auc():
    report = light(*(cohort(name, 25).assign(correct=True) for name in "12"))
    assert {cell.auc for cell in report.table} == {None}
    assert not report.drifted


def test_voids_regrades_and_erasures_count_as_the_tracker_counts_them():
    log = as_log(pd.concat([cohort("1", 30), cohort("2", 30)]))
    regraded, voided = log.iloc[:10], log.iloc[10:20]
    changes = [
        regraded.assign(correct=True, revision=1, period="2"),
        voided[["student", "event_id"]].assign(void=True),
        pd.DataFrame({"type": ["erase"], "student": "pupil-2-0"}),
    ]
    clean = log.assign(correct=log["correct"] | (log.index < 10)).drop(voided.index)
    found, wanted = light(log, *changes), light(clean[clean["student"] != "pupil-2-0"])
    for figure in ("students", "submissions", "scored_students", "scored_responses", "share_right"):
        assert [getattr(p, figure) for p in found.periods] == [
            getattr(p, figure) for p in wanted.periods
        ]


def test_a_period_that_is_all_voided_or_ungraded_is_no_period():
    log = as_log(pd.concat([cohort("1", 30), cohort("2", 30)]))
    first, second = log[log["period"] == "1"], log[log["period"] == "2"]
    voided = log, second[["student", "event_id"]].assign(void=True)
    ungraded = first, second.assign(correct=None, tests_passed=0, tests_total=0)
    for parts in (voided, ungraded):
        with pytest.raises(TooFewPeriodsError, match="only one, '1'"):
            light(*parts)


def divided(times, **options):
    log = as_log(pd.DataFrame({"student": "s", "question": "q", "correct": 1, "timestamp": times}))
    periods = Calendar(**options).divide(log)
    return [periods.names[code] if code >= 0 else None for code in periods.codes]


def test_school_years_and_splits():
    times = ["2019-08-31 23:30", "2019-09-01 00:00", "2020-06-01 23:59", "2020-06-02 00:00", None]
    assert divided(times) == [None, "2019-20", "2019-20", None, None]
    assert divided(times, timezone="Europe/Paris") == ["2019-20", "2019-20", None, None, None]
    assert divided(times, year_starts="02-01") == ["2019-20", "2019-20", "2020-21", "2020-21", None]
    southern = divided(times, year_starts="02-01", year_ends="08-31")
    assert southern == ["2019", None, "2020", "2020", None]
    before, after = "before 2019-09-01", "from 2019-09-01"
    assert divided(times, split="2019-09-01") == [before, after, after, after, None]


def test_untimed_periods_go_by_their_year_before_their_term():
    names = ["Term 1 2024", "Term 2 2023", "Term 1 2023"]
    log = as_log(pd.DataFrame({"student": "s", "question": "q", "correct": 1, "period": names}))
    assert Calendar().divide(log).names == names[::-1]


def test_named_periods_go_in_order_of_time_and_old_or_tiny_ones_are_left_out():
    days = {"Spring": "2020-03-01", "Autumn": "2020-10-01", "Winter": "2021-01-05"}
    parts = [cohort(name, 25).assign(timestamp=day) for name, day in days.items()]
    report = light(*parts, cohort("Pilot", 3).assign(timestamp="2021-02-01"), periods=2)
    assert [period.name for period in report.periods] == ["Autumn", "Winter"]
    assert report.left_out == {
        "in periods with under 20 students": 90,
        "before the latest 2 periods": 750,
    }


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {}, "no times and no periods"),
        ({"period": "autumn"}, {}, "only one, 'autumn', with 30"),
        ({"timestamp": "2021-03-01"}, {}, "only one, '2020-21', with 30.*--split"),
        ({"timestamp": "2021-07-01"}, {}, "900 submissions between school years.*--year-starts"),
        ({"timestamp": "2021-03-01"}, {"split": "2022-01-01"}, "'from 2022-01-01' has 0"),
        ({"period": "autumn"}, {"split": "2022-01-01"}, "no times, so"),
    ],
)
def test_a_log_without_two_periods_is_refused(columns, options, message):
    with pytest.raises(TooFewPeriodsError, match=message):
        drift(cohort("1", 30).drop(columns="period").assign(**columns), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"split": "soon"},
        {"split": "03/04/2024"},
        {"year_starts": "13-01"},
        {"samples": 0},
        {"periods": 1},
        {"seed": -1},
        {"q_matrix": {"elsewhere": ["loops"]}},
    ],
)
def test_a_bad_option_is_named(options):
    (name,) = options
    with pytest.raises(InputError, match=f"(?i){name.replace('_', '.')}"):
        drift(steady().log, **options)


def test_two_real_school_years_differ(learner_data):
    folder = learner_data / "assistments_years"
    log, q_matrix = read_log(folder / "log.csv"), read_q_matrix(folder / "q_matrix.csv")
    report = drift(log, q_matrix, light=True)
    assert [period.name for period in report.periods] == ["2004-05", "2005-06"]
    assert report.drifted
    assert not drift(
        log.assign(period=pd.factorize(log["student"])[0] % 2), q_matrix, light=True
    ).drifted
