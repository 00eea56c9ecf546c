import json

import msgspec
import numpy as np
import pandas as pd
import pytest

from mastery.batch import simulate, train
from mastery.batch.evaluation import comparing
from mastery.batch.evaluation.comparing import compare
from mastery.batch.evaluation.evaluating import evaluate
from mastery.batch.evaluation.folds import student_folds
from mastery.batch.evaluation.grid import PAPERS_GRID
from mastery.batch.evaluation.timeline import Timeline
from mastery.cli.compare import compare as compare_command
from mastery.cli.evaluate import evaluate as evaluate_command
from mastery.cli.score_tables import ScoreOptions
from mastery.models.model import Model, Policy, Rates, Skill
from mastery.models.replay import replay
from mastery.schemas.errors import InputError
from mastery.schemas.log import as_log
from support.browser import opened
from support.commands import mastery
from support.planted import planted

AWKWARD = ["$5 or $10", "<script>alert(1)</script>", "[bold]C++\x1b[2J"]


def retries(seed, students=30, rows=900):
    """Partial scores, with retries of earlier questions among the first attempts at later ones."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "student": [f"s{number}" for number in random.integers(students, size=rows)],
            "question": [f"q{number}" for number in random.integers(12, size=rows)],
            "score": random.integers(5, size=rows) / 4,
        }
    )


def named(results, model, domain=None):
    return next(each for each in results if (each.model, each.domain) == (model, domain))


@pytest.fixture(scope="module")
def course():
    log, q_matrix = planted(3, 0, students=250, questions=15)
    return log, {
        question: [AWKWARD[int(skill[-1])] for skill in row] for question, row in q_matrix.items()
    }


@pytest.fixture(scope="module")
def comparison(course):
    return compare(*course, score_after=True)


@pytest.mark.parametrize("rule", ["average", "every", "first"])
def test_the_grids_forecasts_are_the_trackers(rule):
    frame = retries(1).assign(event_id=lambda rows: rows.index.astype(str), revision=0, void=False)
    frame["timestamp"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index * 7 % 100, "h")
    regraded = frame[:40].assign(revision=1, score=1.0, void=[True, False] * 20)
    erased = pd.DataFrame({"type": ["erase"], "student": "s3"})
    log = as_log(pd.concat([frame, regraded, erased]))
    q_matrix = {
        f"q{number}": ("a", "b", "c")[number % 3 : number % 4 + 2] or ("a",) for number in range(10)
    }
    skills = {"a": Skill(forget=0.1, by_question={"q0": Rates(guess=0.5)}), "b": Skill(prior=0.6)}
    model = Model(policy=Policy(rule=rule), q_matrix=q_matrix, skills=skills, medians={"q1": 0.3})
    timeline = Timeline(log, model)
    held = np.arange(len(timeline.correct)) % 3 == 0
    found = timeline.forecast(q_matrix, skills, held)
    for place in (0, 2, 8):
        policy = Policy(rule=rule, ema_weight=(place + 1) / 10, nccr_streak=place + 1)
        replayed = replay(log, msgspec.structs.replace(model, policy=policy))
        for name, columns in PAPERS_GRID.columns().items():
            column = columns[place % len(columns)]
            errors = (replayed[name] - replayed["correct"]) ** 2
            assert found.held_out[:, column] == pytest.approx(replayed[name][held].to_numpy())
            assert found.held_out_error[column] == pytest.approx(errors[held].sum())
            assert found.training_error[column] == pytest.approx(errors[~held].sum())


def test_evaluate_scores_the_forecast_before_the_answer_and_the_state_after_it():
    log = pd.DataFrame({"student": "s", "question": ["q1", "q2"], "correct": [True, False]})
    report = evaluate(log, Model(policy=Policy(ema_weight=0.75)), score_after=True)
    expected = np.sqrt(((1 - 0.41) ** 2 + 0.70878**2) / 2)
    assert named(report.results, "expected").scores.rmse == pytest.approx(expected, abs=1e-5)
    assert named(report.results, "ema").scores.rmse == pytest.approx(np.sqrt((1 + 0.25**2) / 2))
    after = np.sqrt((0.75**2 + 0.1875**2) / 2)
    assert named(report.scored_after, "ema").scores.rmse == pytest.approx(after)
    assert [point.right for point in report.learning_curves["(general)"]] == [1, 0]
    assert report.baselines == []


def test_a_question_with_two_skills_is_scored_once_and_counts_in_each():
    log = retries(2).assign(skills=lambda rows: rows.question.map({"q0": "tagged"}))
    report = evaluate(log, Model(q_matrix={"q1": ("a", "b")}))
    counts = log.question.value_counts()
    result = named(report.results, "bkt")
    assert result.scores.responses == len(log)
    assert {skill: scores.responses for skill, scores in result.by_skill.items()} == {
        "(general)": len(log) - counts["q0"] - counts["q1"],
        "tagged": counts["q0"],
        "a": counts["q1"],
        "b": counts["q1"],
    }
    assert len(report.by_skill()) == 4 * len(report.table())


def test_evaluate_reads_the_models_own_course_from_a_log_of_several():
    log = pd.concat([retries(1).assign(course="a"), retries(2, rows=50).assign(course="b")])
    assert evaluate(log, Model(course="b")).responses == 50
    with pytest.raises(InputError, match="2 courses"):
        evaluate(log, Model(course="c"))


def test_compare_has_every_combination_and_finds_the_planted_skills_useful(comparison):
    domains = ["hill-climbing", "als-expert", "als-hill-climbing", "dina", "co-practice", "expert"]
    assert [(each.domain, each.model) for each in comparison.results] == [
        (domain, model) for domain in domains for model in ("ema", "nccr", "bkt")
    ]
    assert [each.model for each in comparison.baselines] == ["random", "majority", "bkt-1"]
    assert set(comparison.table().responses) == {250 * 15}
    dina = named(comparison.results, "bkt", "dina")
    assert dina.k == [3] * 5
    assert dina.scores.auc > named(comparison.baselines, "bkt-1").scores.auc + 0.1
    curves = {
        (each.domain, each.model, each.against): dict(each.points) for each in comparison.curves
    }
    assert list(curves["hill-climbing", "ema", "k"]) == list(range(1, 11))
    assert list(curves["dina", "nccr", "setting"]) == list(range(1, 11))
    assert curves["dina", "bkt", "k"][3] == pytest.approx(dina.scores.rmse)
    assert curves["dina", "bkt", "k"][1] > dina.scores.rmse


def test_scoring_after_the_answer_is_kept_apart_and_changes_no_forecast(course, comparison):
    assert named(comparison.scored_after, "nccr", "dina").scores.rmse == 0
    plain = compare(*course)
    assert plain.scored_after == []
    assert msgspec.json.encode(plain.results) == msgspec.json.encode(comparison.results)


def test_coin_flips_with_two_skills_a_question_cannot_be_forecast():
    log, _ = planted(3, 0, students=300, questions=20, noise=(0.5, 0.5))
    q_matrix = {f"q{number}": (f"a{number % 3}", f"b{number % 4}") for number in range(20)}
    assert list(compare(log, q_matrix).table().auc) == pytest.approx([0.5] * 21, abs=0.03)


def test_a_held_out_students_answers_change_nothing_that_forecasts_their_fold(monkeypatch):
    runs, run_fold = [], comparing.run_fold

    def noting(timeline, held, *arguments, **options):
        found = run_fold(timeline, held, *arguments, **options)
        fitted = [
            (t.candidate, t.setting, t.training_error) for each in found.values() for t in each
        ]
        runs.append((list(timeline.correct[~held]), fitted))
        return found

    monkeypatch.setattr(comparing, "run_fold", noting)
    log, expert = retries(3, students=80, rows=2000), {"q0": ["a"], "q1": ["a", "b"], "q2": ["b"]}
    compare(log, expert, folds=2)
    log.loc[student_folds(log.student, 2) == 0, "score"] = 0.25
    compare(log, expert, folds=2)
    assert runs[0] == runs[2]
    assert runs[1] != runs[3]


def test_a_log_too_thin_for_any_q_matrix_still_has_a_page(tmp_path):
    report = compare(pd.DataFrame({"student": list("abcde"), "question": "q", "correct": True}))
    assert len(report.results) == 12
    assert report.table().auc.isna().all()
    report.to_html(tmp_path / "thin.html")
    assert "nan" not in (tmp_path / "thin.html").read_text().replace("tabular-nums", "")


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (retries(0, students=3), {}, "at least 5 students"),
        (retries(0), {"q_matrix": {"other": ["a"]}}, "none of the log's questions"),
        (retries(0), {"rule": "best"}, "rule: expected"),
        (retries(0).assign(score=np.nan), {}, "no graded submissions"),
    ],
)
def test_compare_refuses_what_it_cannot_score(log, options, message):
    with pytest.raises(InputError, match=message):
        compare(log, **options)


def test_the_page_shows_results_and_users_text_in_a_browser(comparison, tmp_path):
    comparison.to_html(tmp_path / "compare.html")
    with opened((tmp_path / "compare.html").as_uri(), width=400) as page:
        assert f"{comparison.best.scores.rmse:.3f}" in page.locator(".marked").first.inner_text()
        assert "not forecasts" in page.locator(".warning").inner_text()
        assert page.get_by_role("img").count() == 6
        assert page.locator("script").count() == 0
        for name in AWKWARD[:2]:
            assert name in page.locator("svg text").all_text_contents()
            assert name in page.locator("tbody th").all_text_contents()
        assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_the_commands_print_tables_or_json_and_write_the_page(course, tmp_path):
    log, q_matrix = course
    log[:900].to_csv(tmp_path / "log.csv", index=False)
    Model(q_matrix=q_matrix).save(tmp_path / "model.json")
    done = mastery("evaluate", "log.csv", "--model", "model.json", "--html", "e.html", cwd=tmp_path)
    assert "900 responses by 60 students" in done.stdout
    assert r"[bold]C++\x1b[2J" in done.stdout
    assert "Learning curves" in (tmp_path / "e.html").read_text()
    done = mastery("compare", "log.csv", "--folds", 2, "--score-after", "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert len(report["results"]) == len(report["scored_after"]) == 12
    assert "Fold 2 of 2" in done.stderr


def test_the_page_cannot_overwrite_the_log(tmp_path):
    retries(0).to_csv(path := tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match="would overwrite"):
        compare_command(path, scoring=ScoreOptions(html=path))


@pytest.mark.parametrize("timed", [True, False])
def test_evaluate_says_when_it_is_given_the_training_log(timed, tmp_path, capsys):
    log = simulate(students=16, questions=8, skills=2).log
    log = log if timed else log.drop(columns="timestamp")
    held = log["student"].isin(log["student"].unique()[::2])
    train(log[~held], variant="plain").save(tmp_path / "model.json")
    for rows, told in ((~held, True), (held, False)):
        log[rows].to_csv(tmp_path / "log.csv", index=False)
        evaluate_command(tmp_path / "log.csv", model=tmp_path / "model.json")
        assert ("trained on this log" in capsys.readouterr().err) == told
