import pandas as pd
import pytest

from mastery.batch import simulate
from mastery.cli.simulate import simulate as simulate_command
from mastery.schemas import InputError
from mastery.schemas.readers import read_log


def first_attempts(made):
    log = made.log.drop_duplicates(["student", "question"])
    return log.assign(
        right=log.tests_passed == log.tests_total,
        skill=log.question.map(lambda question: made.q_matrix[question][0]),
        later=log.timestamp >= pd.Timestamp("2024-09-01", tz="UTC"),
    )


def test_a_seed_gives_one_log():
    log = simulate(students=20, seed=1).log
    assert log.equals(simulate(students=20, seed=1).log)
    assert not log.equals(simulate(students=20, seed=2).log)


@pytest.mark.parametrize("questions", [10, 100, 3000])
def test_the_log_runs_in_order_through_two_school_years(questions):
    log = simulate(students=6, questions=questions).log
    assert log.timestamp.is_monotonic_increasing
    assert log.event_id.is_unique
    assert not log.duplicated(["student", "timestamp"]).any()
    assert not log.timestamp.dt.month.isin([6, 7, 8]).any()
    assert set((log.timestamp - pd.Timedelta(days=200)).dt.year) == {2023, 2024}
    assert (log.tests_passed <= log.tests_total).all()


def test_tags_are_the_true_skills_or_absent():
    made = simulate(students=4)
    assert list(made.log.skills) == [made.q_matrix[question] for question in made.log.question]
    assert set(simulate(students=4, tags=False).log.skills) == {()}


def test_students_learn_and_questions_differ():
    log = first_attempts(simulate())
    turn = log.groupby(["student", "skill"]).cumcount()
    assert log.right[turn >= 7].mean() > log.right[turn == 0].mean() + 0.25
    assert log[turn >= 7].groupby("question").right.mean().std() > 0.04


def test_only_the_named_skills_drift():
    log = first_attempts(simulate(students=3000, drift=["classes"]))
    rates = log.groupby(["skill", "later"]).right.mean().unstack()
    fall = rates[False] - rates[True]
    assert fall["classes"] > 0.2
    assert fall.drop("classes").abs().max() < 0.04


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
@pytest.mark.parametrize("tags", [True, False])
def test_the_command_writes_the_log_that_the_function_returns(name, tags, tmp_path):
    simulate_command(out=tmp_path / name, students=6, no_tags=not tags)
    made = simulate(students=6, tags=tags).log
    pd.testing.assert_frame_equal(read_log(tmp_path / name), made, check_like=True)


@pytest.mark.parametrize("option", ["out", "q_matrix_out", "model_out"])
def test_the_command_never_overwrites_a_file(option, tmp_path):
    (real := tmp_path / "real.csv").write_text("precious")
    with pytest.raises(InputError, match="exists; remove it"):
        simulate_command(**{"out": tmp_path / "new.csv", option: real})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drift": ["lops"]}, "no skill is named 'lops'"),
        ({"drift": ["loops"], "years": 1}, "second year"),
        ({"students": 0}, "students"),
        ({"students": 10**9}, "at most"),
        ({"questions": 3}, "questions"),
        ({"skills": 13}, "skills"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)
