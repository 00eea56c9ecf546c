import json

import pandas as pd
import pytest

from mastery.cli.log_options import LogOptions
from mastery.cli.track import track
from mastery.models.model import Model, Skill
from mastery.schemas import InputError
from support.commands import mastery

LOG = "student,question,correct,event_id\ns1,q1,1,e1\n\ns1,q1,0,e2\ns1,q1,0,e1\ns1,q1,0,e2\n"


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.csv").write_text(LOG)
    return path


def test_the_command_reads_standard_input_and_writes_the_table_and_the_events(tmp_path):
    (q_matrix := tmp_path / "q.csv").write_text("question,skill\nq1,=1+1\n")
    out, events = tmp_path / "out.csv", tmp_path / "events.jsonl"
    options = ["--column", "student=Who", "--q-matrix", q_matrix, "--out", out, "--events", events]
    done = mastery("track", "-", *options, "--json", input=LOG.replace("student", "Who"))
    summary = json.loads(done.stdout)
    assert (summary["submissions"], summary["counts"]["duplicate"]) == (4, 1)
    assert summary["rejected"][0]["line"] == 5
    assert "rejected line 5: event_id: conflict" in done.stderr
    assert "student from 'Who'" in done.stderr
    written = [json.loads(line) for line in events.read_text().splitlines()]
    assert [event["bkt"] for event in written] == pytest.approx([0.726829, 0.399665], abs=1e-6)
    (row,) = pd.read_csv(out).to_dict("records")
    assert (row["skill"], row["bkt"]) == ("'=1+1", pytest.approx(written[-1]["bkt"]))


def test_the_logs_encoding_is_not_the_q_matrixs(log, tmp_path):
    log.write_text("student,question,correct\ns1,é,1\n", encoding="cp1252")
    (q_matrix := tmp_path / "q.csv").write_text("question,skill\né,über\n", encoding="utf-8")
    out = tmp_path / "out.csv"
    track(log, q_matrix=q_matrix, out=out, reading=LogOptions(encoding="cp1252"))
    assert pd.read_csv(out)["skill"].tolist() == ["über"]


def test_a_log_that_names_no_course_is_the_models(log, tmp_path):
    model = Model(course="py101", q_matrix={"q1": ("a",)}, skills={"a": Skill(prior=0.9)})
    model.save(saved := tmp_path / "model.json")
    track(log, model=saved, out=(out := tmp_path / "out.parquet"))
    (row,) = pd.read_parquet(out).to_dict("records")
    assert (row["course"], row["skill"], row["bkt"] > 0.8) == ("py101", "a", True)
    log.write_text("course,student,question,correct\nart,s1,q1,1\n")
    with pytest.raises(InputError, match="the model is of course 'py101' and the log of 'art'"):
        track(log, model=saved)


def test_the_summary_leads_with_the_weakest_skill_and_shows_who_is_stuck(log, capsys):
    log.write_text("student,question,correct,skill\n" + "a,q,1,easy\nb\x1b[2J,r,0,[red]hard\n" * 10)
    track(log)
    printed = capsys.readouterr().out
    assert printed.startswith("Tracked 20 submissions, 2 students, 2 skills")
    assert printed.index("[red]hard") < printed.index("easy") < printed.index("[2J")
    assert "\x1b" not in printed


def test_skills_that_look_joined_are_pointed_out(log, capsys):
    rows = 'student,question,correct,skill\ns,q,1,"a, b"\ns,r,1,a\n'
    for text, doubted in ((rows, False), (rows + "s,t,1,b\n", True)):
        log.write_text(text)
        LogOptions().read(log)
        assert ("give --skill-separator ','" in capsys.readouterr().err) == doubted


def test_nothing_is_written_after_a_bad_row_or_over_an_input(log, tmp_path):
    with pytest.raises(InputError, match="--out: it would overwrite"):
        track(log, out=log)
    log.write_text(LOG + "s2,q1,maybe,e3\n")
    with pytest.raises(InputError, match="line 7, column 'correct'"):
        track(log, out=tmp_path / "out.csv", events=tmp_path / "events.jsonl")
    assert list(tmp_path.iterdir()) == [log]


# Counted apart from the readers: distinct order ids, rows, filled cells, or statements by verb.
EXPORTS = {
    "assistments_skill_builder.csv": 1548,
    "datashop_steps.txt": 9999,
    "datashop_transactions.txt": 492,
    "forget_se.csv": 10873,
    "kdd_cup_steps.tsv": 18220,
    "moodle_quiz_grades.csv": 26 * 8 - 1,
    "progsnap2_main_table.csv": 2801,
    "progsnap2_no_scores.csv": 0,
    "caliper/caliperEnvelopeMixedBatch.json": 1,
    "caliper/caliperEventAssessmentItemSkipped.json": 0,
    "caliper/caliperEventGradeGradedItem.json": 1,
    "xapi_moodle/mod_assign__assignment_graded__existing_assignment_graded_comment.json": 1,
    "xapi_moodle/mod_lesson__question_answered__essay.json": 0,
    "xapi_moodle/mod_lesson__question_answered__truefalse.json": 1,
    "xapi_moodle/mod_quiz__attempt_submitted__essay.json": 0,
    "xapi_moodle/mod_quiz__attempt_submitted__multichoice.json": 1,
    "xapi_moodle/mod_quiz__attempt_submitted__no_questions.json": 0,
    "xapi_moodle/mod_quiz__attempt_submitted__truefalse.json": 1,
    "xapi_openedx/browser_echo.json": 0,
    "xapi_openedx/checked.json": 1,
    "xapi_openedx/checked_multi_part.json": 3,
    "xapi_openedx/grade_echo.json": 0,
    "../fraction_subtraction/responses.csv": 536 * 20,
}


@pytest.mark.parametrize(("name", "submissions"), EXPORTS.items())
def test_real_exports_are_tracked_or_refused_as_ungraded(learner_data, capsys, name, submissions):
    path = learner_data / "exports" / name
    columns = ["score=correct", "skills=sequence_id"] if name == "forget_se.csv" else []
    if not submissions:
        with pytest.raises(InputError, match="nothing is graded"):
            track(path)
        return
    track(path, json=True, reading=LogOptions(column=columns))
    summary = json.loads(capsys.readouterr().out)
    counts = summary["counts"]
    assert summary["submissions"] == counts["applied"] + counts["ungraded"] == submissions
