import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from mastery.schemas import CourseErasure, Erasure, InputError, Submission
from mastery.schemas.decoding import Refusal, decode_record
from mastery.schemas.log import as_log, from_inputs, to_inputs
from mastery.schemas.log_columns import COLUMNS
from support.events import EVENTS


def frame(*rows):
    return pd.DataFrame(
        rows, columns=["student", "question", "correct", "timestamp"][: len(rows[0])]
    )


def ids(*rows, **options):
    return as_log(frame(*rows), **options)["event_id"].tolist()


def day(number):
    return f"2020-09-{number:02}T10:00:00Z"


def test_a_log_has_the_agreed_columns_and_is_sorted_by_time_stably():
    log = as_log(frame(("a", "q1", 1, day(2)), ("a", "q2", 0, day(1)), ("a", "q0", 1, day(2))))
    assert log.dtypes.astype(str).to_dict() == COLUMNS
    assert log["question"].tolist() == ["q2", "q1", "q0"]
    assert log.index.equals(pd.RangeIndex(3))
    pd.testing.assert_frame_equal(as_log(log), log)
    partly = as_log(frame(("a", "q1", 1, day(2)), ("a", "q2", 0, None), ("a", "q0", 1, day(1))))
    assert partly["question"].tolist() == ["q1", "q2", "q0"]


def test_event_ids_never_change():
    """Workers keep these for good: were they to change, a file sent again would count twice."""
    assert ids(("s1", "q1", 1, day(1)), ("s1", "q1", 0, day(1))) == [
        "pifojhhgfikcpgea",
        "eilkjligbbhbpcpa",
    ]
    assert ids(("s1", "q1", 1), ("é", "q1", 0)) == ["bmaobegbcjjaejjd", "baomamdlaelcmldn"]
    assert ids(("s1", "q1", 1), source="term 1") == ["ojjkbcbeibobahfn"]


def test_exports_that_overlap_in_time_share_ids_and_equal_rows_keep_theirs_apart():
    rows = [("a", "q", 1, day(number)) for number in (1, 2, 2, 2, 3)]
    first, second = ids(*rows[:4]), ids(("b", "q", 1, day(2)), *rows[1:])
    assert first[1:] == second[1:4]
    assert len({*first, *second}) == 6


def test_untimed_files_share_ids_only_if_they_are_equal_or_have_one_source():
    rows = [("a", "q", 1), ("b", "q", 1), ("a", "q", 1)]
    assert ids(*rows) == ids(*rows)
    assert len({*ids(*rows), *ids(*rows[:2]), *ids(*rows[:2], ("a", "q", 0))}) == 8
    grown = ids(("c", "q", 0), *rows, ("a", "q", 0), source="quiz")
    assert grown[1:4] == ids(*rows, source="quiz")
    assert len({*grown, *ids(*rows, source="exam")}) == 8


def test_numbers_that_pandas_made_of_ids_become_their_digits():
    table = frame((7, 1.0, np.True_), (2**60 + 1, 2.0, np.False_)).assign(group=[9, None])
    first, second = to_inputs(as_log(table.astype({"question": "category"})))
    assert (first.student, first.question, first.group) == ("7", "1", "9")
    assert (second.student, second.group) == (str(2**60 + 1), None)
    with pytest.raises(InputError, match="row 0, column 'student': expected an id"):
        as_log(frame((2.0**60, "q", 1)))


def test_columns_of_objects_are_read_as_typed_ones():
    """As JSON and Parquet give them: with gaps, and with a list in each cell of skills."""
    columns = {
        "group": [2**70, None, 7],
        "assisted": [True, None, False],
        "skills": [np.array(["a", "b"]), ["a"], np.array([1])],
    }
    objects = {name: pd.Series(values, dtype=object) for name, values in columns.items()}
    table = frame(*[("a", "q", 1)] * 3).assign(**objects)
    assert [(event.group, event.assisted, event.skills) for event in to_inputs(as_log(table))] == [
        (str(2**70), True, ("a", "b")),
        (None, False, ("a",)),
        ("7", False, ("1",)),
    ]
    singles = as_log(table.assign(skills=[np.array([1.1], np.float32)] * 3))
    assert set(singles["skills"]) == {("1.1",)}
    with pytest.raises(InputError, match="column 'score': expected a score"):
        as_log(table.assign(score=objects["assisted"]))


def test_a_course_names_an_unnamed_log_or_picks_one_of_several():
    table = frame(("a", "q", 1), ("b", "q", 1))
    assert as_log(table)["course"].tolist() == ["default"] * 2
    assert as_log(as_log(table), course="x")["course"].tolist() == ["x"] * 2
    assert as_log(table.assign(course=["x", "y"]), course="y")["student"].tolist() == ["b"]
    with pytest.raises(InputError, match="no row is of course 'z', only of 'x', 'y'"):
        as_log(table.assign(course=["x", "y"]), course="z")


def test_typed_columns_that_no_event_could_hold_are_refused():
    with pytest.raises(InputError, match="column 'student': expected text or an integer"):
        as_log(frame((True, "q", 1)))
    with pytest.raises(InputError, match="column 'timestamp': expected a time in the years"):
        as_log(frame(("a", "q", 1)).assign(timestamp=np.array(["20000"], "datetime64[s]")))


def test_a_log_that_was_changed_is_checked_again():
    with pytest.raises(InputError, match="row 0, column 'score': expected a score from 0 to 1"):
        as_log(as_log(frame(("a", "q", 1))).assign(score=7.0))


@settings(max_examples=400)
@given(EVENTS)
def test_a_row_is_held_to_the_rules_of_a_record(event):
    decoded = decode_record(json.dumps(event).encode())
    table = pd.DataFrame({name: pd.Series([value], dtype=object) for name, value in event.items()})
    if isinstance(decoded, Refusal):
        with pytest.raises(InputError):
            as_log(table)
        return
    (row,) = to_inputs(as_log(table))
    if isinstance(decoded, Submission):
        decoded = replace(decoded, event_id=decoded.event_id or row.event_id, type=None)
    assert row == decoded


@given(st.permutations(range(4)))
def test_inputs_come_back_from_a_log(order):
    moment = datetime(2020, 9, 14, 10, 3, 0, 1, UTC)
    ids = {name: name for name in ("question", "course", "group", "assignment", "period")}
    outcome = {"correct": False, "score": 0.25, "tests_passed": 1, "tests_total": 2}
    inputs = [
        Submission(student="a", event_id="e", assisted=True, skills=("s",), **ids, **outcome),
        Submission(student="a", event_id="e", void=True, revision=3, timestamp=moment),
        Erasure(type="restore", student="a", course="x"),
        CourseErasure(type="erase_course", course="x"),
    ]
    inputs = [inputs[place] for place in order]
    assert list(to_inputs(from_inputs(inputs))) == inputs
