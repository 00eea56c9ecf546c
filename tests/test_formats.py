import io
import json
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mastery.schemas import InputError, Submission
from mastery.schemas.log import to_inputs
from mastery.schemas.readers import read_log
from mastery.schemas.readers.caliper import from_event
from mastery.schemas.readers.xapi import from_statement
from mastery.schemas.voiding import Voiding

ASSISTMENTS = """order_id,user_id,problem_id,correct,type,skill_id,skill_name
20,7,p1,1,MasterySection,1,Area
9,7,p2,0,MasterySection,,
20,7,p1,1,MasterySection,2,"Sums, Whole"
30,7,p3,1,MasterySection,1_3,Area
"""
STEPS = f"""Anon Student Id|Problem Name|Step Name|First Transaction Time|Step Start Time|\
First Attempt|KC (All)|KC (Mine)
s1|P1|x=2|2020-01-01 10:00:00|.|hint|all|a~~b
s1|P1|"y|.|2020-01-01 10:01:00|correct|all|.
s1|P2|z|2020-01-01 10:02:00|.|study|all|{"c" * 600}
""".replace("|", "\t")
TRANSACTIONS = """Transaction Id|Anon Student Id|Time|Time Zone|Problem Name|Step Name|Outcome|\
KC (M)|KC (M)
t1|s1|2020-01-01 10:00:00|US/Eastern|P1|x|INCORRECT|a|b
t2|s1|2020-01-01 10:01:00|US/Eastern|P1||||
t3|s1|2020-01-01 10:02:00|US/Eastern|P1|x|CORRECT||b
""".replace("|", "\t")
PROGSNAP = """EventType,EventID,SubjectID,ProblemID,ExecutionID,Score,ServerTimestamp,ServerTimezone
Submit,1,s1,p1,,0.5,2020-01-01T10:00:00,-0500
Run.Test,2,s1,p1,x1,1,2020-01-01T10:00:00,-0500
Submit,3,s1,p2,,,2020-01-01T10:01:00,-0500
Run.Test,4,s1,p2,x2,1,2020-01-01T10:01:00,-0500
Run.Test,5,s1,p2,x2,0,2020-01-01T10:01:00,-0500
Submit,6,UNKNOWN,p1,,1,2020-01-01T10:02:00,-0500
File.Edit,7,s1,p1,,,2020-01-01T10:03:00,-0500
"""
MOODLE = """Surname,Email address,Completed,Grade/3.00,Q. 1 /1.00,Q. 2 /2.00
Ng,a@example.org,2 June 2020 0:12 AM,1.5,1.00,0.50
Oz,b@example.org,2 June 2020 1:05 PM,2,-,2.00
Po,c@example.org,-,-,1.00,-
Qi,d@example.org,3 June 2020 1:05 PM,Not yet graded,Requires grading,-
Overall average,,,1.75,1.00,1.25
"""
MATRIX = "pupil,class,q1,q2\n007,9b,1,\n008,9a,0,1\n"
TABLES = [ASSISTMENTS, STEPS, TRANSACTIONS, PROGSNAP, MOODLE, MATRIX]


def statement(verb="answered", name="q1", **parts):
    return {
        "id": f"ID-{verb}-{name}",
        "actor": {"mbox": "mailto:a@example.org"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": name},
        "result": {"success": True},
        "stored": "2020-01-01T10:00:00Z",
    } | parts


VOIDING = statement(
    "voided",
    actor={"mbox": "mailto:teacher@example.org"},
    object={"objectType": "StatementRef", "id": "ID-answered-q1"},
)
GRADE = {
    "id": "urn:g1",
    "type": "GradeEvent",
    "actor": "urn:grader",
    "action": "Graded",
    "eventTime": "2020-01-01T10:00:00.000Z",
    "object": {"assignee": "urn:s1", "assignable": {"id": "urn:q1", "isPartOf": "urn:quiz"}},
    "generated": {"scoreGiven": 3, "maxScore": 4},
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "export"

    def rows(contents, fields="question", **options):
        path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
        events = to_inputs(read_log(path, **options))
        return [tuple(getattr(event, name) for name in fields.split()) for event in events]

    return rows


def test_assistments_joins_a_questions_skills_and_puts_rows_in_order(read):
    assert read(ASSISTMENTS, "event_id correct skills") == [
        ("9", False, ()),
        ("20", True, ("Area", "Sums, Whole")),
        ("30", True, ("Area", "3")),
    ]


def test_datashop_steps_count_a_hint_as_wrong(read):
    rows = [("P1 / x=2", False, ("a", "b")), ('P1 / "y', True, ())]
    assert read(STEPS, "question correct skills") == rows
    assert read(STEPS, "skills", skill_model="all") == [(("all",),)] * 2
    kdd = STEPS.replace("First Attempt", "Correct First Attempt").replace("study", "1")
    assert len(read(kdd, "skills")[2][0][0]) == 512


def test_headings_may_be_typed_in_full_width(read):
    wide = {ord(sign): ord(sign) + 0xFEE0 for sign in "()/"}
    assert read(STEPS.translate(wide), "skills") == [(("a", "b"),), ((),)]
    report = "Email address,Q. 1 /2.00,Q. 2 /2.00\nada@example.edu,2,1\n"
    assert read(report.translate(wide), "score") == [(1.0,), (0.5,)]


def test_datashop_transactions_have_ids_zones_and_repeated_skill_columns(read):
    assert read(TRANSACTIONS, "event_id correct skills timestamp") == [
        ("t1", False, ("a", "b"), pd.Timestamp("2020-01-01T15:00Z")),
        ("t3", True, ("b",), pd.Timestamp("2020-01-01T15:02Z")),
    ]


def test_a_time_that_a_spreadsheet_turned_into_a_day_number_keeps_its_zone(read):
    resaved = TRANSACTIONS.replace("2020-01-01 10:00:00", "43831.4166666667")
    assert read(resaved, "timestamp") == read(TRANSACTIONS, "timestamp")


def test_progsnap_counts_each_attempt_at_one_level(read):
    assert read(PROGSNAP, "event_id score tests_passed tests_total timestamp") == [
        ("1", 0.5, None, None, pd.Timestamp("2020-01-01T15:00Z")),
        ("4", 0.5, 1, 2, pd.Timestamp("2020-01-01T15:01Z")),
    ]


def test_moodle_gives_a_submission_for_each_mark_of_a_finished_attempt(read):
    assert read(MOODLE, "student question score timestamp") == [
        ("a@example.org", "export Q. 1", 1.0, pd.Timestamp("2020-06-02T00:12Z")),
        ("a@example.org", "export Q. 2", 0.25, pd.Timestamp("2020-06-02T00:12Z")),
        ("b@example.org", "export Q. 2", 1.0, pd.Timestamp("2020-06-02T13:05Z")),
    ]
    named = read(MOODLE, "student question", source="Loops", columns={"student": "Surname"})
    assert named[0] == ("Ng", "Loops Q. 1")
    with pytest.raises(InputError, match=r"line 2, column 'Q. 2 /2.00': .* up to 2, got '5'"):
        read(MOODLE.replace("0.50", "5"))


STARTED = """Email address,Started on,Completed,Q. 1 /1.00
a@example.org,2 June 2020 9:00 AM,2 June 2020 9:00 AM,0
a@example.org,2 June 2020 9:00 AM,2 June 2020 9:00 AM,1
"""


def test_moodle_quizzes_are_kept_apart_and_a_renamed_report_keeps_its_ids(tmp_path):
    def saved(name, text=STARTED):
        (tmp_path / name).write_text(text)
        return read_log(tmp_path / name)

    loops = saved("PY101-Week 1.2-grades.csv")
    assert set(loops["question"]) == {"PY101-Week 1.2 Q. 1"}
    assert loops["event_id"].is_unique
    pd.testing.assert_frame_equal(saved("PY101-Week 1.2-grades (1).csv"), loops)
    resaved = saved("copy.csv", STARTED.replace("2 June 2020 9:00 AM", "2020-06-02 09:00"))
    assert resaved["event_id"].tolist() == loops["event_id"].tolist()
    lists = saved("PY101-Lists-grades.csv", STARTED.replace("org,2 June", "org,1 June"))
    assert set(lists["question"]) == {"PY101-Lists Q. 1"}
    assert set(lists["event_id"]).isdisjoint(loops["event_id"])


def test_a_moodle_report_is_sent_only_under_a_name_that_the_user_gives(read):
    with pytest.raises(InputError, match=r"two quizzes can share a file name: .*such as 'export'"):
        read(STARTED, for_sending=True)
    assert read(STARTED, for_sending=True, source="Week 2")[0] == ("Week 2 Q. 1",)


def test_a_piped_moodle_report_needs_its_quiz_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(STARTED.encode())))
    with pytest.raises(InputError, match="give --source"):
        read_log("-")


def test_a_moodle_quiz_that_nobody_took_is_refused_for_that(read):
    with pytest.raises(InputError, match="nothing is graded"):
        read(STARTED.splitlines()[0])


def test_two_moodle_quizzes_side_by_side_are_refused(read):
    with pytest.raises(InputError, match="two questions have this number"):
        read(MOODLE.replace("Q. 2", "Q. 1"))


def test_a_log_in_pybkts_columns_keeps_its_courses_and_times(read):
    log = "order_id,user_id,problem_id,correct,course,timestamp\n"
    log += "1,s,q,1,art,2020-01-02\n2,s,q,0,law,2020-01-01\n"
    assert read(log, "course correct") == [("law", False), ("art", True)]


@pytest.mark.parametrize("summary", ["Total score", "TOTAL (20)", "total_marks", "%", "Percentage"])
def test_a_response_matrixs_summaries_are_neither_questions_nor_students(read, summary):
    text = f"name,q1,Sum 2,{summary}\nAnn,1,0,0.5\nTotal,1,0,0.5\nClass average,1,0,0.5\n"
    assert read(text, "student question") == [("Ann", "q1"), ("Ann", "Sum 2")]


def test_a_response_matrix(read):
    assert read(MATRIX, "student group question correct") == [
        ("007", "9b", "q1", True),
        ("008", "9a", "q1", False),
        ("008", "9a", "q2", True),
    ]
    assert read(MATRIX.replace(",1", ",3"), "score", max_score=4) == [(0.75,), (0.0,), (0.75,)]
    with pytest.raises(InputError, match=r"line 4, column 'q2': .*got 'ill'"):
        read(MATRIX + "009,9a,1,ill\n")


def test_a_mark_books_names_and_totals_are_not_questions_or_students(read):
    book = "id,Full name,q1,q2,Total\n1,Ann Lee,1,1,2\n2,Bo Ng,0,1,1\nAverage,,0.5,1,1.5\n"
    assert read(book, "student correct") == [("1", True), ("1", True), ("2", False), ("2", True)]
    with pytest.raises(InputError, match="add a column of students"):
        read("q1,q2,q3\n1,0,1\n1,1,1\n")
    with pytest.raises(InputError, match="--column question="):
        read("user,task,passed,hinted\na,loops,1,0\na,lists,0,1\n")


def test_xapi_counts_the_parts_of_an_answer_and_neither_their_parent_nor_echoes(read):
    parent = statement("evaluated", object={"objectType": "GroupActivity", "id": "whole"})
    parts = [statement("evaluated", name) for name in "abc"]
    echoes = [statement(verb, "a") for verb in ("attempted", "scored", "completed")]
    assert read({"statements": [parent, *parts, *echoes]}) == [("a",), ("b",), ("c",)]


def test_a_quizs_total_is_no_answer_even_with_none_of_its_questions_beside_it(read):
    kind = {"type": "http://adlnet.gov/expapi/activities/assessment"}
    total = statement(object={"id": "quiz", "definition": kind})
    assert from_statement(total) == []
    with pytest.raises(InputError, match="a whole quiz's total is not one"):
        read([total])
    mislabelled = {"id": "q1", "definition": kind | {"interactionType": "choice"}}
    assert read([total, statement(object=mislabelled)]) == [("q1",)]


@pytest.mark.parametrize(
    ("score", "share"),
    [
        ({"raw": 1, "min": 0, "max": 2, "scaled": 0}, 0.5),
        ({"raw": 0, "min": -1, "max": 3}, 0.25),
        ({"raw": 0, "max": 0, "scaled": 0}, None),
        ({"scaled": 0.9}, 0.9),
        ({"scaled": -0.5}, 0.0),
    ],
)
def test_xapi_scores(score, share):
    assert from_statement(statement(result={"score": score}))[0].score == share


def test_a_worker_can_read_statements_without_importing_pandas():
    check = "import sys, mastery.schemas.readers.caliper; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_accounts_of_one_name_on_two_sites_are_two_students():
    actors = [{"account": {"name": "2", "homePage": site}} for site in ("http://a", "http://b")]
    students = [from_statement(statement(actor=actor))[0].student for actor in actors]
    assert students == ["2@http://a", "2@http://b"]


def test_a_voiding_statement_finds_its_student_through_its_target(read):
    assert from_statement(VOIDING) == [Voiding(type="void", event_id="id-answered-q1")]
    assert read([VOIDING, statement()], "student event_id void") == [
        ("a@example.org", "id-answered-q1", True),
        ("a@example.org", "id-answered-q1", False),
    ]
    assert read([VOIDING], "type course event_id") == [("void", "default", "id-answered-q1")]


def test_caliper_follows_bare_iris_and_does_not_count_a_quiz_beside_its_items(read):
    (graded,) = from_event(GRADE, course="x")
    assert (graded.course, graded.student, graded.question) == ("x", "urn:s1", "urn:q1")
    attempt = {"id": "urn:try", "type": "Attempt", "assignee": "urn:s1", "assignable": "urn:quiz"}
    total = GRADE | {"id": "urn:g2", "object": "urn:try"}
    assert read({"sensor": "s", "data": [attempt, total]}, "question score") == [("urn:quiz", 0.75)]
    assert read({"sensor": "s", "data": [attempt, total, GRADE]}) == [("urn:q1",)]


ODD = st.sampled_from([None, "", "x" * 600, "\ud800", 0, -1, 1e308, 10**30, True, [], [1], {}])


def damaged(value, draw):
    if not isinstance(value, dict) or not value or draw(st.integers(0, 3)) == 3:
        return draw(ODD)
    key = draw(st.sampled_from(list(value)))
    return value | {key: damaged(value[key], draw)}


@settings(max_examples=300)
@given(
    st.sampled_from([statement(result={"score": {"raw": 1, "max": 2}}), VOIDING, GRADE]), st.data()
)
def test_a_malformed_statement_or_event_gives_only_a_clear_error(read, sample, data):
    value = damaged(sample, data.draw)
    with suppress(InputError):
        found = (from_event if sample is GRADE else from_statement)(value)
        assert all(isinstance(each, Submission | Voiding) for each in found)
    with suppress(InputError):
        assert read([sample, value], "student", skip_bad_rows=True)


CELLS = ["", "-", ".", "NA", "7", "0.5", "-1", "1e999", "x" * 600, '"', "Score", "13/13/13 25:61"]


@settings(max_examples=400)
@given(st.sampled_from(TABLES), st.data())
def test_a_malformed_export_gives_only_a_clear_error(read, table, data):
    delimiter = "\t" if "\t" in table else ","
    rows = [line.split(delimiter) for line in table.splitlines()]
    for _ in range(data.draw(st.integers(1, 3))):
        row = data.draw(st.sampled_from(rows))
        row[data.draw(st.integers(0, len(row) - 1))] = data.draw(st.sampled_from(CELLS + rows[0]))
    text = "\n".join(delimiter.join(row) for row in rows[: data.draw(st.integers(1, 9))])
    named = data.draw(st.sampled_from([None, None, None, "matrix", "moodle", "progsnap2", "xapi"]))
    with suppress(InputError):
        assert all(
            student for (student,) in read(text, "student", skip_bad_rows=True, format=named)
        )
