import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import KafkaAdminClient, KafkaProducer
from kafka.partitioner.default import murmur2

from mastery.models import Model
from mastery.schemas import Erasure, InputError, MasteryError, Submission, limits
from mastery.schemas.decoding import decode_record
from mastery.schemas.erasure import student_hash
from mastery.schemas.log import as_log, to_inputs
from mastery.schemas.rejection import Origin, Rejection
from mastery.streams import Connection, Producer, SendError, outbox
from mastery.streams.local import LocalBroker
from mastery.streams.model_topic import publish
from mastery.streams.packing import pack
from mastery.streams.topics import ensure_topics
from support.commands import mastery
from support.updates import raw_records

ANSWER = {"student": "s1", "question": "q1", "correct": True}


def javas_partition(student, partitions=12):
    return (murmur2(student.encode()) & 0x7FFFFFFF) % partitions


def sent(connection):
    return raw_records(connection, connection.topics.submissions)


def inputs_of(record):
    decoded = decode_record(record.value)
    return decoded if isinstance(decoded, list) else [decoded]


def options(connection):
    return ["--broker", connection.broker, "--prefix", connection.prefix]


def test_a_submission_is_checked_given_an_id_and_keyed_by_its_student(connection):
    mine = Submission(student="Zoë", question="q2", score=0.5)
    with Producer(connection) as producer:
        returned = [producer.send(event) for event in (mine, mine, {**ANSWER, "student": 7})]
        with pytest.raises(InputError, match="score"):
            producer.send({**ANSWER, "score": 7})
    records = sorted(sent(connection), key=lambda record: record.key, reverse=True)
    assert [decode_record(record.value) for record in records] == returned
    assert len({event.event_id for event in returned} - {None}) == 3
    assert mine.event_id is None
    assert [(record.key.decode(), record.partition) for record in records] == [
        (student, javas_partition(student)) for student in ("Zoë", "Zoë", "7")
    ]
    with pytest.raises(MasteryError, match="closed"):
        producer.send(ANSWER)


def test_erasures_reach_the_partitions_that_hold_the_data(connection):
    with Producer(connection) as producer:
        producer.erase("s1", course="py101")
        producer.send(Erasure(type="erase", student_hash=student_hash("s1")))
        producer.restore("s1")
        producer.erase_course("py101")
        producer.restore_course("py101")
    by_partition = {}
    for record in sent(connection):
        event = decode_record(record.value)
        assert (record.headers == [("mastery-placed", b"1")]) == event.type.endswith("_course")
        by_partition.setdefault(record.partition, []).append((event.type, event.course))
    course = [("erase_course", "py101"), ("restore_course", "py101")]
    student = [("erase", "py101"), ("erase", None), ("restore", None)]
    assert by_partition == {
        partition: (student if partition == javas_partition("s1") else []) + course
        for partition in range(12)
    }


def test_a_log_goes_in_few_records_with_each_students_order_kept(connection, monkeypatch):
    monkeypatch.setattr(outbox, "_WAITING_BYTES", 100_000)
    rows = [
        {**ANSWER, "student": "busy" if number % 2 else f"s{number}", "question": f"q{number}"}
        for number in range(10_000)
    ]
    rows.insert(7000, {"type": "erase", "student": "busy"})
    with Producer(connection) as producer:
        producer.send_log(pd.DataFrame(rows), course="py101")
    expected, found = {}, {}
    for event in to_inputs(as_log(pd.DataFrame(rows), course="py101")):
        expected.setdefault(event.student, []).append(event)
    records = sent(connection)
    for record in records:
        for event in inputs_of(record):
            assert record.partition == javas_partition(event.student)
            found.setdefault(event.student, []).append(event)
    assert found == expected
    assert len(records) < 40


@settings(max_examples=40)
@given(st.dictionaries(st.text(min_size=1), st.lists(st.integers(2, 200_000), min_size=1)))
def test_packing_loses_nothing_and_keeps_records_small(sizes):
    encoded = {
        student: [json.dumps([student, "x" * size]).encode() for size in listed]
        for student, listed in sizes.items()
    }
    found = {}
    for partition, key, value in pack(encoded, 3):
        assert len(value) <= limits.SUBMISSION_BYTES
        assert key.decode() == json.loads(value)[0][0]
        for student, filler in json.loads(value):
            assert javas_partition(student, 3) == partition
            found.setdefault(student, []).append(len(filler))
    assert found == sizes


def test_threads_share_a_producer(connection):
    with Producer(connection) as producer, ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: producer.send(ANSWER).event_id, range(400)))
        producer.flush()
        assert sorted(decode_record(r.value).event_id for r in sent(connection)) == sorted(ids)


def test_a_record_that_kafka_refuses_raises_from_every_later_call(connection):
    topic = {"num_partitions": 1, "configs": {"max.message.bytes": "300"}}
    with KafkaAdminClient(**connection.client_settings()) as admin:
        admin.create_topics({connection.topics.submissions: topic}, wait_for_metadata=True)
    producer = Producer(connection)
    large = producer.send({**ANSWER, "question": "q" * 400})
    for call in (producer.flush, lambda: producer.send(ANSWER), producer.close):
        with pytest.raises(SendError, match=r"not acknowledged 1 record .*TooLarge") as caught:
            call()
        assert [decode_record(value) for value in caught.value.values] == [large]


def test_an_outage_is_ridden_out_within_the_timeout_and_raises_past_it(runtime, tmp_path):
    with LocalBroker(tmp_path, runtime=runtime) as node:
        connection = Connection(node.address)
        with Producer(connection) as patient:
            hasty = Producer(connection, timeout=2)
            ids = [patient.send(ANSWER).event_id for _ in range(500)]
            node.stop()
            ids += [patient.send(ANSWER).event_id for _ in range(500)]
            hasty.send(ANSWER)
            with pytest.raises(SendError, match="has not acknowledged 1 record"):
                hasty.close()
            node.start()
        assert [decode_record(record.value).event_id for record in sent(connection)] == ids


def test_a_program_that_only_produces_stays_light_and_need_not_close(connection):
    program = f"""
import sys
from mastery.streams import Connection, Producer
Producer(Connection({connection.broker!r}, {connection.prefix!r})).send({ANSWER!r})
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert not {"faust", "aiokafka", "numba", "numpy", "pandas"} & set(done.stdout.split())
    assert len(sent(connection)) == 1


def test_send_gives_the_same_ids_each_time_and_mentions_a_missing_model(connection, tmp_path):
    (tmp_path / "log.csv").write_text("student,question,correct\n007,q1,1\n007,q1,0\n")
    command = ["send", tmp_path / "log.csv", "--course", "py101", *options(connection)]
    before = mastery(*command, "--json")
    assert json.loads(before.stdout)["submissions"] == 2
    assert "No model is published for course 'py101'" in before.stderr
    publish(connection, Model(course="py101"))
    after = mastery(*command)
    assert "Sent 2 submissions" in after.stdout
    assert "model" not in after.stderr
    first, second = map(inputs_of, sent(connection))
    assert first == second
    assert [(s.course, s.student, s.correct) for s in first] == [
        ("py101", "007", True),
        ("py101", "007", False),
    ]


def test_rejected_records_are_listed_and_resent_under_one_id(connection):
    ensure_topics(connection, partitions=1)
    refused = [
        (b'{"student": "\x1b[2J', "record: not valid JSON"),
        (json.dumps(ANSWER).encode(), "course: over the limit"),
    ]
    with KafkaProducer(**connection.client_settings()) as worker:
        for offset, (original, reason) in enumerate(refused):
            origin = Origin(connection.topics.submissions, 0, offset)
            rejection = Rejection.of(
                original, reason=reason, origin=origin, rejected_at=datetime.now(UTC)
            )
            worker.send(connection.topics.rejected, msgspec.json.encode(rejection)).get()
    command = ["rejected", *options(connection)]
    listing = mastery(*command).stdout
    assert "\x1b" not in listing
    assert "record: not valid JSON\n" + r'    {"student": "\x1b[2J' in listing
    chosen = json.loads(mastery(*command, "--reason", "LIMIT", "--json").stdout)
    assert (chosen["id"], json.loads(chosen["original"])) == ("0:1", ANSWER)
    assert "'0:9'" in mastery(*command, "0:1", "0:9", "--resend", check=False).stderr
    assert sent(connection) == []
    mastery(*command, "0:1", "--resend")
    everything = mastery(*command, "--resend", "--json", check=False)
    assert json.loads(everything.stdout) == {"resent": 1, "invalid": ["0:0"]}
    assert everything.returncode == 1
    first, second = (decode_record(record.value) for record in sent(connection))
    assert first == second
    assert first.event_id
