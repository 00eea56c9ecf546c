import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner import murmur2

from mastery.schemas import Erasure, InputError, Submission, limits
from mastery.schemas.decoding import Refusal, decode_record, validated
from mastery.schemas.placement import placement

GOOD = {"student": "s1", "question": "q1", "correct": True}
BAD = [
    ({"question": "q1", "correct": True}, "student: missing"),
    ({"student": "s1", "correct": True}, "question: missing"),
    ({"student": "s1", "question": "q1", "corect": True}, "no outcome"),
    (GOOD | {"student": ""}, "student: "),
    (GOOD | {"student": 7.0}, "student: "),
    (GOOD | {"student": "\ud800"}, "student: "),
    (GOOD | {"question": "q" * (limits.ID_CHARACTERS + 1)}, "question: "),
    (GOOD | {"score": 7}, "score: "),
    (GOOD | {"score": float("nan")}, "score: "),
    (GOOD | {"correct": "false"}, "correct: "),
    (GOOD | {"tests_passed": 11, "tests_total": 10}, "tests_passed: 11 is above"),
    (GOOD | {"tests_passed": 1}, "tests_total: missing"),
    (GOOD | {"timestamp": "2026-09-14T10:03:00"}, "timestamp: "),
    (GOOD | {"skills": list(map(str, range(limits.SKILLS_ON_A_QUESTION + 1)))}, "skills: "),
    (GOOD | {"revision": 1}, "event_id: missing"),
    (GOOD | {"code": "x" * limits.SUBMISSION_BYTES}, "code: makes the submission"),
    (GOOD | {"type": "login"}, "type: "),
    ({"type": "erase", "course": "py101"}, "student: missing"),
    (3, "record: expected a JSON object"),
]


def decode(value):
    return decode_record(json.dumps(value).encode())


@pytest.mark.parametrize(("fields", "reason"), BAD, ids=[reason for _, reason in BAD])
def test_a_refusal_names_the_field_and_spares_the_rest_of_the_array(fields, reason):
    assert decode(fields).reason.startswith(reason)
    before, refusal, after = decode([GOOD, fields, GOOD])
    assert before == after == Submission(**GOOD)
    assert refusal.reason.startswith(reason)
    assert refusal.original == json.dumps(fields).encode()


def test_integers_are_read_as_their_digits_and_nulls_as_defaults():
    fields = {"student": 7, "question": 8, "course": None, "group": 9, "skills": [1, "a", "a"]}
    nulls = {"correct": None, "void": None, "assisted": None, "revision": None, "other": 1}
    assert decode(fields | nulls) == Submission(
        student="7", question="8", group="9", skills=("1", "a"), correct=None
    )


@pytest.mark.parametrize("field", ["group", "assignment", "period"])
def test_one_integer_among_texts_is_read_as_its_digits(field):
    texts = dict.fromkeys(("student", "question", "event_id", "group", "assignment", "period"), "a")
    read = decode_record(json.dumps(texts | {field: 7, "skills": [3], "score": 1}).encode())
    assert (getattr(read, field), read.skills) == ("7", ("3",))


def test_no_limit_refuses_a_void_or_an_erasure():
    void = {"student": "s1", "event_id": "e1", "void": True}
    erase = {"type": "erase", "student": "s" * 2000}
    padding = {"note": "x" * limits.SUBMISSION_BYTES, "question": "q" * 2000}
    assert decode(void | padding) == Submission(**void)
    assert decode(erase | padding) == Erasure(**erase)
    refusal, *kept = decode([GOOD] * limits.SUBMISSIONS_IN_A_RECORD + [void, erase])
    assert refusal.reason == "record: 20,002 submissions, over 20,000"
    assert kept == [Submission(**void), Erasure(**erase)]


def test_an_id_of_more_digits_than_64_bits_hold_can_be_erased():
    assert decode({"type": "erase", "student": 10**23}).student == str(10**23)


def test_an_array_may_follow_a_byte_order_mark():
    assert decode_record(json.dumps([GOOD]).encode("utf-8-sig")) == [Submission(**GOOD)]


def test_events_made_in_python_are_checked_too():
    assert validated(GOOD | {"correct": np.True_, "student": np.int64(7)}).student == "7"
    with pytest.raises(InputError, match=r"^score: .*given nan"):
        validated(Submission(student="s", question="q", score=float("nan")))
    with pytest.raises(InputError, match=r"^correct: "):
        validated(Submission(student="s", question="q", correct="no"))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(Submission.__struct_fields__), JSON, max_size=3))
def test_any_json_is_accepted_or_refused_with_a_reason(fields):
    result = decode(GOOD | fields)
    assert isinstance(result, Submission) or result.reason


@pytest.mark.parametrize("value", [b"", b"{", b'[{"a": 1},', b"\xff\xfe\xfd", b"[" * 100_000])
def test_broken_json_is_refused_whole(value):
    refusal = decode_record(value)
    assert isinstance(refusal, Refusal)
    assert refusal.reason.startswith("record: not valid JSON")
    assert refusal.original == value


def test_students_are_placed_as_kafkas_own_clients_place_them():
    draw = random.Random(1)
    for _ in range(500):
        student = "".join(draw.choices("abc019-é学", k=draw.randint(1, 20)))
        assert placement(student) == murmur2(student.encode()) & 0x7FFFFFFF
        assert Erasure(type="erase", student=student).placement == placement(student)


@pytest.mark.parametrize("framing", [b"\x00\x00\x00\x00{", b"\x01" + bytes(range(16))])
def test_confluents_framing_is_taken_off(framing):
    assert decode_record(framing + json.dumps(GOOD).encode()) == Submission(**GOOD)
    assert decode_record(framing + json.dumps([GOOD]).encode()) == [Submission(**GOOD)]
    assert decode_record(framing + b"{}") == Refusal("student: missing", framing + b"{}")
    assert "Avro" in decode_record(framing + b"\x04s1").reason


@pytest.mark.parametrize(
    ("name", "event_id"),
    [("7", "/tablets/12 7"), ("6690e6c9-3ef0-4ed3-8b37-7f3964730bee",) * 2],
)
def test_a_cloudevents_id_is_unique_only_within_its_source_unless_it_is_a_uuid(name, event_id):
    envelope = {"specversion": "1.0", "id": name, "source": "/tablets/12", "data": GOOD}
    headers = [("ce_id", name.encode()), ("ce_source", b"/tablets/12")]
    assert decode(envelope).event_id == event_id
    assert decode_record(json.dumps(GOOD).encode(), headers).event_id == event_id


def test_a_cloudevent_lends_its_id_and_time():
    time = "2026-09-14T10:03:00Z"
    expected = decode(GOOD | {"event_id": "c1", "timestamp": time})
    envelope = {"specversion": "1.0", "type": "org.example.answered", "id": "c1", "time": time}
    headers = [("ce_id", b"c1"), ("ce_time", time.encode()), ("trace", None)]
    assert decode(envelope | {"data": GOOD}) == expected
    assert decode([envelope | {"data": GOOD}]) == [expected]
    assert decode_record(json.dumps(GOOD).encode(), headers) == expected
    both = decode_record(json.dumps([GOOD, GOOD]).encode(), headers)
    assert [each.event_id for each in both] == ["c1#0", "c1#1"]
    assert decode(envelope | {"data": GOOD | {"event_id": "own"}}).event_id == "own"
    assert decode(envelope | {"data": {"type": "erase", "student": "s1"}}).student == "s1"
    assert decode(envelope | {"data": GOOD, "time": "noon"}).reason.startswith("timestamp: ")
    assert decode(envelope).reason.startswith("data: ")
