"""A worker on real Kafka: rejections, restarts, and the faults at which it must stop."""

import json
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest
from kafka import KafkaAdminClient, KafkaProducer, OffsetAndMetadata, TopicPartition

from mastery.models import Model
from mastery.schemas import limits
from mastery.schemas.placement import placement
from mastery.schemas.rejection import Rejection
from mastery.streams.history.format import SegmentKey, pack
from mastery.streams.model_topic import publish
from mastery.streams.topics import ensure_topics
from support.reference import last_values
from support.updates import raw_records
from support.waiting import wait_for
from support.workers import drained, published, send, send_bytes

STUDENT = "private-pupil"


def answer(correct=True, **fields):
    return {"student": STUDENT, "question": "q1", "correct": correct} | fields


def administer(connection):
    return KafkaAdminClient(**connection.client_settings())


def delete(connection, topic):
    with administer(connection) as admin:
        admin.delete_topics([topic])
        wait_for(lambda: topic not in admin.list_topics(), "the topic to go")


def test_bad_input_is_rejected_with_its_reason_and_the_rest_is_processed(connection, start_worker):
    worker = start_worker(connection).ready()
    bad = {
        "student: missing": {"question": "q1", "correct": True},
        "score: ": answer(score=7),
        "score: expected": answer(score=float("nan")),
        "tests_passed: 11 is above": answer(tests_passed=11, tests_total=10),
        "code: makes the submission": answer(code="x" * limits.SUBMISSION_BYTES),
        "timestamp: more than": answer(timestamp="2999-01-01T00:00:00Z"),
        "event_id: conflict": answer(False, event_id="e1"),
    }
    good = json.dumps(answer()).encode()
    values, expected = [json.dumps(answer(event_id="e1")).encode()], []
    for reason, fields in bad.items():
        original = json.dumps(fields).encode()
        values += [original, good, b"[%s, %s, %s]" % (good, original, good)]
        expected += [
            (reason, original, len(values) - 3, None),
            (reason, original, len(values) - 1, 1),
        ]
    for original in (b'{"student": "s1", "ques', b"\xff\xfe\xfd", None):
        expected.append(("record: not valid JSON", original or b"", len(values), None))
        values.append(original)
    huge = json.dumps(answer(code="x" * 3_000_000)).encode()
    home = placement(STUDENT) % 12
    records = [(STUDENT.encode(), value) for value in [*values, huge, good]]
    send_bytes(connection, connection.topics.submissions, records, home)
    drained(worker)

    records = raw_records(connection, connection.topics.rejected)
    rejections = [msgspec.json.decode(record.value, type=Rejection) for record in records]
    *rejections, truncated = sorted(rejections, key=lambda rejection: rejection.origin.offset)
    for rejection, (reason, original, offset, index) in zip(rejections, expected, strict=True):
        assert rejection.reason.startswith(reason)
        assert rejection.original_bytes == original
        assert (rejection.origin.offset, rejection.origin.index) == (offset, index)
    assert truncated.truncated
    assert truncated.reason.startswith("code: ")
    assert published(connection)[-1].responses == 2 + 3 * len(bad)
    assert worker.metrics()["mastery_submissions_total:rejected"] == len(expected) + 1
    assert STUDENT not in worker.get("/metrics")[1] + worker.process.output()
    assert worker.get("/healthz")[0] == 200
    assert worker.get("/table/history")[0] == 404


def test_state_survives_a_restart_and_mastery_is_gained_once(connection, start_worker):
    ensure_topics(connection, partitions=2)
    worker = start_worker(connection)
    send(connection, [answer()])
    drained(worker)
    worker.process.stop()
    assert worker.process.wait() == 0

    worker = start_worker(connection)
    send(connection, [answer(False), answer(), answer()])
    wait_for(lambda: any(event.mastered for event in published(connection)), "mastery")
    worker.process.kill()
    worker = start_worker(connection)
    send(connection, [answer()])
    drained(worker)

    events = published(connection)
    assert [event.bkt for event in events[:2]] == pytest.approx([0.726829, 0.399665], abs=1e-6)
    assert [event.expected for event in events[:2]] == pytest.approx([0.41, 0.70878], abs=1e-6)
    assert [event.change for event in events] == [None, None, None, "gained", None]
    assert events[-1].mastered


def test_a_recreated_topic_is_read_from_its_start_and_its_ids_are_new(connection, start_worker):
    topic = connection.topics.submissions
    for _ in range(2):
        ensure_topics(connection, partitions=1)
        send_bytes(connection, topic, [(None, json.dumps(answer()).encode())])
        worker = start_worker(connection)
        drained(worker)
        worker.process.stop()
        delete(connection, topic)
    assert [event.responses for event in published(connection)] == [1, 2]


def test_deleted_updates_are_published_again_and_deleted_models_are_noticed(
    connection, start_worker
):
    worker = start_worker(connection, "--partitions", 1).ready()
    publish(connection, Model(q_matrix={"q1": ("loops",)}))
    send(connection, [answer(), answer(course="no model")])
    drained(worker)
    worker.process.stop()
    before = last_values(published(connection))

    delete(connection, connection.topics.updates)
    worker = start_worker(connection)
    drained(worker)
    assert last_values(published(connection)) == before
    worker.process.stop()

    delete(connection, connection.topics.models)
    publish(connection, Model(q_matrix={"q1": ("lists",)}))
    assert "topic that has been deleted" in start_worker(connection).failure()


def test_a_new_owner_brings_the_groups_offset_up_to_date(connection, start_worker):
    ensure_topics(connection, partitions=1)
    send(connection, [answer(), answer()])
    drained(worker := start_worker(connection))
    worker.process.stop()
    group, place = f"{connection.prefix}.workers", TopicPartition(connection.topics.submissions, 0)
    with administer(connection) as admin:
        admin.alter_group_offsets(group, {place: OffsetAndMetadata(0, "", -1)})
        assert admin.list_group_offsets(group)[group][place].offset == 0
        drained(start_worker(connection))
        assert admin.list_group_offsets(group)[group][place].offset == 2
    assert [event.responses for event in published(connection)] == [1, 2]


def test_lost_input_stops_the_worker_until_it_is_told_to_go_on(connection, start_worker):
    ensure_topics(connection, partitions=1)
    send(connection, [answer(), answer(), answer()])
    with administer(connection) as admin:
        admin.delete_records({TopicPartition(connection.topics.submissions, 0): 2})
    assert "unread input is gone: offsets 0 to 1 of" in start_worker(connection).failure()
    drained(start_worker(connection, "--skip-lost-input"))
    assert [event.responses for event in published(connection)] == [1]


def test_lost_input_stays_skipped_when_nothing_follows_it(connection, start_worker):
    ensure_topics(connection, partitions=1)
    send(connection, [answer()])
    with administer(connection) as admin:
        admin.delete_records({TopicPartition(connection.topics.submissions, 0): 1})
    worker = start_worker(connection, "--skip-lost-input")
    wait_for(lambda: raw_records(connection, connection.topics.history), "the new offset")
    worker.process.stop()
    send(connection, [answer()])
    drained(start_worker(connection))
    assert [event.responses for event in published(connection)] == [1]


@pytest.mark.parametrize(
    ("value", "problem"), [(b"\x02later", "format version 2"), (b"\x01\x92\x01", "damaged")]
)
def test_unreadable_state_stops_the_worker(value, problem, connection, start_worker):
    ensure_topics(connection, partitions=1)
    key = pack(SegmentKey("default", STUDENT, 0))
    send_bytes(connection, connection.topics.history, [(key, value)])
    failure = start_worker(connection).failure()
    assert failure.startswith(f"error: cannot read partition 0 of {connection.topics.history}")
    assert problem in failure
    assert STUDENT not in failure


def test_a_worker_does_not_import_the_training_stack():
    program = "import sys, mastery.cli.worker, mastery.streams.worker.service; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    loaded = set(output.stdout.decode().split())
    assert "faust" in loaded
    assert not loaded & {"mastery.batch", "pandas", "lightgbm", "sklearn", "matplotlib"}


def test_the_rest_of_a_batch_too_large_for_one_transaction_is_fetched_again(
    connection, start_worker
):
    ensure_topics(connection, partitions=1)
    tagged = answer(skills=[f"skill {number}" for number in range(64)])
    settings = connection.client_settings() | {"compression_type": "gzip"}
    with closing(KafkaProducer(**settings)) as producer:
        for _ in range(6):
            producer.send(connection.topics.submissions, json.dumps([tagged] * 400).encode()).get()
    worker = start_worker(connection)
    drained(worker)
    assert worker.metrics()["mastery_submissions_total:applied"] == 6 * 400
